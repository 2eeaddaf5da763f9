gateway-crashed-and-is-started = 网关的 { $task } 崩溃了，正在重新启动：{ $detail }
dsh-is-starting = dsh 正在启动
