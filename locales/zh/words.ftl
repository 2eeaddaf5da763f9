layer-is-active = { $name } 已生效：{ $detail }
layer-is-not-active = { $name } 未生效：{ $detail }
stop-the-gateway = 停止网关吗？
total = 合计
decided-by = （由 { $by } 处理）
