data-folder-never-used = { $path } 上还没有运行过网关
listen-failed = 无法监听 { $address }：{ $error }。
body-framing-invalid = 请求体只能用 Content-Length 或单独的 `chunked` 分帧
connect-method-refused = 网关不建立隧道
config-not-taken = config.toml 有错误，仍在使用之前的设置：{ $error }
config-needs-restart = config.toml 里有些改动要到下次启动才生效
remedy-mend-config = 请修改文件并保存。
remedy-restart-for-config = 请在没有任务运行时重启网关。
