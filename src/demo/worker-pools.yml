# The made-up fleet's pools, in the layout of Mozilla's fxci-config.
worker-defaults:
  worker-config:
    by-implementation:
      docker-worker:
        shutdown: {enabled: true, afterIdleSeconds: 900}
      generic-worker/.*:
        genericWorker:
          config:
            idleTimeoutSecs: 300
            shutdownMachineOnIdle: true

pools:
  - pool_id: demo/win-test
    provider_id: demo-cloud
    config:
      implementation: generic-worker/windows
      maxCapacity: 50000

  - pool_id: demo/linux-{job}
    provider_id: demo-cloud
    variants: [{job: test}, {job: lint}]
    config:
      maxCapacity: 50000

  - pool_id: demo/linux-build
    provider_id: demo-cloud
    config:
      implementation: generic-worker/linux
      minCapacity: 2
      maxCapacity: 50000
      worker-config:
        genericWorker:
          config:
            # caches are dear to fill
            idleTimeoutSecs: 1800
