no-gateway-has-run-on-yet = { $path } 上还没有运行过网关
cannot-listen-on = 无法监听 { $address }：{ $error }。
body-is-framed-by-content = 请求体只能用 Content-Length 或单独的 `chunked` 分帧
gateway-opens-no-tunnels = 网关不建立隧道
