gateway-crashed-and-is-started = 网关的 { $task } 崩溃了，正在重新启动：{ $detail }
dsh-is-starting = dsh 正在启动
release-is-not-on-offer = dsh { $release } 不是当前可换的版本。请查看健康状态里的 `lockedRelease`，或设置 `dsh-version`。
