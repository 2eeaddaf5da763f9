layer-is-active = { $name } is active: { $detail }
layer-is-not-active = { $name } is not active: { $detail }
stop-the-gateway = Stop the gateway?
total = total
decided-by = {" "}by { $by }
