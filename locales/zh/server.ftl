data-folder-never-used = { $path } 上还没有运行过网关
listen-failed = 无法监听 { $address }：{ $error }。
body-framing-invalid = 请求体只能用 Content-Length 或单独的 `chunked` 分帧
connect-method-refused = 网关不建立隧道
