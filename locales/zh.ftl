# Messages, in Fluent (https://projectfluent.org), under the module that first uses each.

## api

this-needs-bearer-token-use = 这需要 bearer 令牌；请在网关所在的电脑上使用命令行
tunnel-has-printed-no-https = 隧道还没有输出 https 地址；请稍等，或查看 `dsh-gateway doctor`
other-devices-cannot-reach-this-gateway = 其他设备连不到这个网关；启动时请加 --tls-listen 0.0.0.0:3443 或 --tunnel cloudflared，在反向代理后面则加 --public-url
login-page-has-no-such = 登录页没有这个文件
this-link-has-expired-or-is-not = 这个链接已过期或不完整；待处理的请求都在控制台里
this-link-alone-can-only = 仅凭这个链接只能拒绝；要允许，请在已配对的设备上打开
this-was-already-decided = 这件事已经处理过了
gateway-does-not-have-dsh = 网关没有 dsh 的 API Key。只有由网关启动的 dsh，并且运行过 `dsh-gateway key` 之后才有
provider-gave-no-balance = 供应商没有给出余额：{ $error }
it-answered = 对方返回了 { $status }
its-answer-is-not-balance = 对方返回的不是余额
body-is-over-kib = 请求体超过了 { $kib } KiB
request-body-stalled = 请求体传到一半停住了
this-dsh-takes-its-key = 这个 dsh 从 DEEPSEEK_API_KEY 取 Key，不允许替换；请修改或删除该环境变量，再重启网关
this-route-does-not-take = 这个路由不接受该方法
gateway-has-no-such-route = 网关没有这个路由；见 /gateway/v1/openapi.json
limit-is-from-1-to = `limit` 的范围是 1 到 { $max_limit }
cursor-is-not-next-of-any = `cursor` 不是任何一页的 `next`
wait-is-from-0-to-seconds = `wait` 的范围是 0 到 { $max_wait_seconds } 秒
gateway-is-stopping-or-this-login = 网关正在停止，或这个登录已被撤销
cancelled-by = 被 { $name } 取消
from-is-after-to = `from` 晚于 `to`
ledger-has-no-session = 账本里没有会话 `{ $session_id }`
session-is-at-work-cancel = 这个会话正在工作；请取消它的任务，或等它结束

## books

opid-is-empty = `opId` 为空
line = 第 { $number } 行
entry = 第 { $number } 条
nothing-more-runs-for-this-op = 这个任务不会再运行任何东西：{ $why }。

## changes

git-gave-odd-diff = git 给出的差异无法解析
git-failed = git 失败：{ $complaint }
git-is-not-installed = 没有安装 git
cannot-run-git = 无法运行 git
git-took-over-s = git 用时超过 { $seconds } 秒
git-said-nothing = git 没有任何输出
folder-is-dsh-or-gateway = 这个目录属于 dsh 或网关自己
over-files-are-new-or-changed = 新增或改动的文件超过 { $max_new_files } 个
over-gib-of-files-are-new = 新增或改动的文件超过 { $gib } GiB
listing-files-failed = 无法列出文件
its-snapshots-are-gone-they = 它的快照已不存在；快照保留 30 天

## cli

that-is-approval-not-question = 这是审批而不是问题；请用 `approve`
say-which-question-each-answer = 请指明每个回答对应哪个问题：{ $forms }
nothing-is-waiting-for-decision = 没有等待决定的请求。
cannot-start-gateway = 无法启动网关
started-gateway-in-background-stop = 已在后台启动网关；`{ $command } stop` 可以停止它。
gateway-did-not-start = 网关没有启动。{ $log }
dsh-is-not-ready = dsh 还没有就绪：{ $detail }
reads-it-at-its-next = { $op_id } 会在下一步读到它。
cannot-connect-to-gateway-at-if = 连不上 { $url } 的网关：{ $cause }。如果这条命令运行在沙箱里（例如 Codex 的命令），请允许它联网，或改用 `dsh-gateway mcp`
no-gateway-is-running-on-start = { $path } 上没有运行中的网关；请用 `dsh-gateway` 启动
gateway-answered = 网关返回了 { $status }
this-machine-login-was-revoked = 这台电脑的登录已被撤销或已过期；请用新的配对链接运行 `dsh-gateway connect`
gateway-does-not-answer = 网关没有响应
name-op = 请指定一个任务
is-damaged-run-dsh-gateway = { $file } 已损坏；请重新运行 `dsh-gateway connect`
this-data-folder-is-not-connected = 这个数据目录没有连接到其他网关
disconnected-revoke-device-on-gateway = 已断开。请同时在网关上撤销这台设备。
gateway-is-running-on-this-data = 这个数据目录上有网关在运行；请停止它，或用 --data-dir 换一个目录
that-is-not-pairing-link = 这不是配对链接，配对链接形如 https://HOST/gateway/login#CODE；请用引号把它括起来
cannot-reach-link-is-not-spent = 连不上 { $url }；链接还可以再用
that-address-is-not-gateway = 这个地址不是网关
connected-to-for-30-days = 已连接到 { $url }，有效期 30 天。运行 `run` 时请用 --workdir 指定那台电脑上的目录。
it-works-once-for-ten =
    { $url }
    链接只能用一次，十分钟内有效。打开它的人可以在这台电脑上运行任何命令。
if-browser-warns-go-on-only =
    如果浏览器发出警告，只有证书的 SHA-256 是下面这个才继续：
    { $fingerprint }
page-then-offers-authority-to-trust =
    随后页面会请你信任一张根证书，它的 SHA-256 是：
    { $fingerprint }
revoked-lost-phone-still-gets = 已撤销 { $device_id }。丢失的手机仍会收到推送，请同时更换通知的主题或密钥。
device-name-logged-in-expires = 设备,名称,登录时间,到期时间
time-action-by-detail = 时间,操作,操作者,详情
correct = 请更正 { $config }。
is-not-set-here-give = 这里没有设置 `{ $shown }`；请给出环境变量的名字，并导出它的值
differs-from-key-that-dsh = 与 dsh 使用的 Key 不同，这个任务由后者付费
is-not-passed-on-dsh = 不会传给 dsh：dsh 使用自己的 Key，两者可能不同
is-not-passed-on-and-dsh = 不会传给 dsh，而 dsh 没有 Key
your-deepseek-api-key-to-use = 你的 DEEPSEEK_API_KEY { $standing }。要用你的 Key，请运行 `{ $command } stop` 再重新启动。
that-was-decided-elsewhere =
    {""}
    已在别处处理。
allow-this-once-y-n = 允许这一次吗？[y/N，a 为本任务内都允许]{" "}
number-option-or-your-own = 序号、选项或你的回答：
op-goes-on-when-gateway = 网关再次运行后任务会继续；opId: { $op_ids }
no-node-22-19-with-its-npm = 没有找到可打包的 Node 22.19+ 及其 npm，所以安装 dsh 时，Hana 所在环境的 PATH 里需要有 npm。
install-it-in-hana-under = 请在 Hana 的「扩展」里安装它，并批准它申请的权限。
drag-it-into-hana-plugin = 请在 Hana 的插件设置里打开「允许全权插件」，再把它拖进去。如果是替换 DSHana，之后请重启 Hana。
cannot-write = 无法写入 { $file }
wrote = 已写入 { $out }。{ $next_step }
key-is-never-argument-which = Key 不能作为参数，因为其他程序和 shell 历史都能读到；请运行 `dsh-gateway key` 后粘贴，或通过管道传入
dsh-has-saved-key-and-uses = dsh 已保存这个 Key，从下一次请求开始使用。
dsh-has-no-key-now = dsh 现在没有 Key。
saved-key-is-gone-dsh = 已删除保存的 Key。dsh 的环境变量里还有一个。
deepseek-api-key-it-will = DeepSeek API Key（输入时不显示）：
there-is-no-ledger-in = { $path } 里没有账本
exists-and-is-not-earlier = { $copy } 已存在，而且不是以前的备份；请换一个文件名
wrote-it-holds-prompts-and-answers = 已写入 { $copy }。其中有提问和回答，请妥善保管。
removed-text-of-ops-from-ledger = 已从账本删除 { $ops } 个任务的文字，保留了费用。dsh 自己的日志、会话的分支和备份不受影响。
options-of-serve-go-after = `serve` 的选项要写在它后面，其他命令不接受这些选项
cannot-start-runtime = 无法启动运行时
this-command-is-refused-inside = 这条命令不能在 dsh 的 shell 里运行（设置了 DSH_WEB_URL），否则 dsh 的智能体可以拿它给自己授权
attached-dsh-before-0-2 = 附加的 dsh 在 0.2 之前无法结束后台作业；作业唤醒的工作会被取消。
not-ended-yet = 尚未结束：{ $kind } { $brief }。{ $hint }
no-gateway-is-running-so-op = 没有运行中的网关，任务无法结束；请用 `dsh-gateway` 启动
no-ops = 没有任务。
op-status-caller-started-took = 任务,状态,来源,开始时间,用时,费用,内容
standard-input-is-silent = 标准输入 2 秒内没有内容，已忽略。加 --no-stdin 可以跳过这段等待。
answer = 回答
continued = 继续
new = 新会话
which-is-large-consider-new = ，已经很大，下次建议加 --new-session
still-running = 仍在后台运行
to-end-them = 结束它们：
tool-calls = 工具调用
and-earlier = … 此前另有 { $more } 次
waiting-for-decision = 等待决定
then-go-on-waiting = 然后继续等待：
requests-input-tokens-cache-hits = { $requests } 次请求 · 输入 { $input } tokens，缓存命中 { $hits }（{ $rate }）· 输出 { $output }
queued = 排队中
needs-decision = 等待决定
running = 运行中
interrupted = 已中断
done-but-answer-hit-token = 已完成，但回答达到长度上限
done = 已完成
cancelled = 已取消
timed-out = 超时
over-budget = 超出预算
blocked = 已阻止
failed = 失败
unpriced-no-price-is-known = 未定价（没有该模型的价格）
off-peak = 闲时价
peak = 高峰价
requests-at-peak-rest-off = { $peak } 次按高峰价，其余按闲时价
hit-miss-output = { $total }（命中 { $hit } + 未命中 { $miss } + 输出 { $output }）
prices-checked = 价格核对于 { $checked }
more-unpriced = 另有 { $unpriced } 次未定价
more-unmetered = 另有 { $unmetered } 次 dsh 未报用量
status = 状态
error = 原因
queue = 排队
note = 注意
op = 任务
session = 会话
usage = 用量
context = 上下文
cost = 费用
folder = 目录
project = 项目
log = 日志
no-gateway-is-running-so-these = 没有运行中的网关，这些数字截至它上次停止时。
these-figures-are-stale-ledger = 这些数字已过时：账本落后于 dsh，或无法写入。
requests-cache-miss-cache-hit = { $grouping },请求,缓存未命中,缓存命中,输出,命中率,费用
days-are-in-beijing-time =
    {""}
    日期按北京时间。价格核对于 { $prices_checked }。
    费用不含 { $unpriced_requests } 次未定价的请求，以及 { $unmetered_requests } 次 dsh 未报告用量的请求。
provider-names-no-balance = 供应商没有给出余额。
there-are-more-page =
    {""}
    还有更多：--page { $page }
no-session-matches = 没有找到会话。
imported-ops-were-already-there = 导入了 { $imported } 个任务；{ $already_present } 个已存在；{ $count } 个无法读取。
there-is-no-flag-if = 没有 { $flag } 这个选项；如果它是任务内容，请用 --task 给出
give-task-as-argument-in-task = 请给出任务：作为参数、放在 --task-file 里，或从标准输入传入
task-is-empty = 任务是空的
give-workdir-folder-on-gateway = 请用 --workdir 指定网关所在电脑上的目录
there-is-no-folder = 目录 { $folder } 不存在
timeout-is-number-of-seconds = 超时是一个秒数
cannot-read = 无法读取 { $file }
is-not-file-of-at-most = { $file } 不是文件，或超过了 32 MiB
cannot-create = 无法创建 { $folder }
skill-that-was-there-is-now = 原有的技能已改名为 { $kept }
installed = 已安装 { $file }
skill-runs-dsh-gateway-which = 这个技能要运行 `dsh-gateway`，但它还不在 PATH 里。
no-gateway-is-running = 没有运行中的网关。
gateway-goes-on = 网关继续运行。
gateway-was-asked-to-stop = 已请求网关停止，但它仍在运行
gateway-has-stopped = 网关已停止。
these-ops-go-on-in-dsh = 这些任务会在 dsh 里继续，网关再次运行之前不受任何限制：
stopping-interrupts-these-ops = 停止会中断这些任务：

## compatibility

no-task-can-be-delegated = 不能把任务交给它
no-budget-can-be-kept = 无法保证预算
guard-cannot-be-relied-on = 防护不可靠
approvals-must-be-decided-in-dsh = 审批只能在 dsh 自己的页面里处理
questions-must-be-answered-in-dsh = 问题只能在 dsh 自己的页面里回答
dsh-failed-rehearsal-step-upgrade = { $consequence }：dsh { $dsh_version } 没有通过演练的 `{ $name }` 这一步（{ $headline }）。请升级 dsh-gateway，或运行 `dsh-gateway rehearse` 再试一次
this-gateway-is-tested-with = 这个网关已用 { $dsh } 测试过
is-rehearsed-on-scratch-home = { $dsh } 启动后会在临时目录里演练
attached-dsh-does-not-name = 附加的 dsh 没有给出版本，未经演练就在使用
attached-is-used-untried-until = 附加的 { $dsh } 未经演练就在使用，可以运行 `dsh-gateway rehearse --dsh PATH`
this-dsh-has-not-been = 这个 dsh 还没有演练过；原因见网关的日志

## config

this-account-has-no-data = 这个账户没有数据目录；请指定 --data-dir
cannot-lock = 无法锁定 { $path }
another-gateway-is-already-running = { $value } 上已有另一个网关在运行。用 `dsh-gateway open` 登录它，用 `dsh-gateway stop` 停止它，或用 --data-dir 再开一个
fault-at-line = 第 { $line } 行：{ $what }
this-key-is-set-twice = 这个键设置了两次
listen-is-plain-http-and-would = `listen` 是明文 HTTP，{ $listen } 会让凭据以明文经过网络。请用 --tls-listen，或在前面放一个 HTTPS 代理并用 --public-url https://… 指明
tls-cert-and-tls-key = `tls-cert` 和 `tls-key` 必须同时设置
tls-cert-is-of-no-use = 没有 `tls-listen` 时 `tls-cert` 不起作用
acme-and-tls-cert-each = `acme` 和 `tls-cert` 都是在指定证书；只能设置一个
acme-directory-is-of-no-use = 没有 `acme` 时 `acme-directory` 不起作用
tunnel-is-empty-give-command = `tunnel` 为空；请给出一条命令，或 `cloudflared`
dsh-dsh-version-and-upstream = `dsh`、`dsh-version` 和 `upstream` 都是在指定用哪个 dsh；只能设置一个
allow-from-link-needs-details = `allow-from-link` 需要 `details`：看不到的内容不应被允许
url-of-ends-in-its-topic = { $service } 的 `url` 应以主题或设备密钥结尾
takes-no-secret-its-key = { $service } 不需要 `secret`；密钥在 `url` 里
telegram-needs-chat-and-no-other = telegram 需要 `chat`，其他类型都不需要
webhook-secret-is-whsec-and-at-least = webhook 的 `secret` 是 `whsec_` 加上至少 24 字节的 base64
expected-cny-per-million-tokens = 应为每百万 token 的人民币价格，0 到 10000，最多四位小数
is-not-one-of = `{ $text }` 不是以下之一：{ $valid }
is-not-address-and-port = `{ $text }` 不是 127.0.0.1:3090 这样的地址和端口
expected-url-that-starts-with-http = 应为以 http:// 或 https:// 开头的网址
path-prefix-cannot-work-because = 路径前缀 `{ $path }` 行不通，因为 dsh 的页面和插件都从根路径请求；请给网关单独的主机名或端口
expected-only-scheme-host-and-port = 应只含协议、主机和端口，例如 https://dsh.example.com
expected-one-domain-name-such = 应为一个域名，例如 dsh.example.com
is-neither-latest-nor-release = `{ $text }` 既不是 `latest`，也不是 0.2.1-rc.2 这样的版本号
expected-dsh-own-plain-http = 应为 dsh 自己的 HTTP 地址，例如 http://127.0.0.1:3080/?token=…
expected-seconds-from-0-1 = 应为 0.1 到 86400 的秒数
is-not-day-such-as-2028 = `{ $text }` 不是 2028-01-01 这样的日期，也不是 2028-01-01..2028-01-03 这样的范围

## dates

is-not-day-such-as-2027 = `{ $typed }` 不是 2027-01-01 这样的日期
is-not-month-such-as-2027 = `{ $typed }` 不是 2027-01 这样的月份
is-not-time-such-as-2027 = `{ $typed }` 不是 2027-01-01 或 2027-01-01 12:00 这样的时间

## doctor

run-dsh-gateway-key-or-enter = 运行 `dsh-gateway key`，或在 dsh 的「设置 → 模型」里填写 Key。
not-needed-for-attached-dsh = 附加的 dsh 不需要
none-fits-this-dsh-with-micromamba = 没有适合这个 dsh 的版本；如果有 micromamba 或 conda，网关会自己安装一个
attached-at = 已附加到 { $upstream }
correct-or-remove-dsh-version = 请更正或删除 `dsh-version`，再重启网关。
do-as-it-says-or-name = 请按提示处理，或用 --dsh 指定一个可用的 dsh。
if-it-lasts-restart-dsh = 如果持续如此，请重启 dsh；如果是新版本的 dsh，请升级 dsh-gateway。
wait-and-ask-again = 请稍等再试。
upgrade-dsh-gateway-or-use = 请升级 dsh-gateway，或使用它测试过的 dsh 版本。
mend-cause-above-gateway-keeps = 请排除上面的原因；网关会自己不断重试。
unknown-while-no-gateway-runs = 网关没有运行，无法得知
start-dsh-gateway-and-ask = 请启动 `dsh-gateway` 再试。
check-that-upstream-is-dsh = 请确认 `upstream` 是 dsh，并且是网关测试过的版本。
start-dsh-web-and-set = 请启动 `dsh web`，把 `upstream` 设为它输出的完整网址（含 token）。
until-that-is-mended-dsh = 在修好之前，dsh 的智能体可能可以批准自己。见 docs/security.md。
attached-dsh-is-not-ours = 附加的 dsh 不受网关防护
it-is-checked-at-each = 每次启动 dsh 时检查
listening-at = 正在监听 { $url }
end-what-is-using-it = 请结束占用它的程序，或用 { $flag } 换一个。
is-free = { $listen } 可用
renew-or-correct-files-of-tls = 请续期或更正 `tls-cert` 和 `tls-key` 的文件；自动生成的 tls.pem 删除后会重新生成。
not-needed-without-tls-listen = 没有 --tls-listen 时不需要
one-is-generated-at-first = 首次启动时生成
none-has-been-issued-for-yet = { $domain } 的证书还没有签发
for-until-sha-256 = 适用于 { $names }，有效期至 { $expires_at }；SHA-256 { $fingerprint }
expired = 已过期：{ $detail }
expires-soon = 即将过期：{ $detail }
open-any-plugin-tab-in-hana = 请在 Hana 里打开一次任意插件的标签页以生成该文件，并检查 --hana-home。
its-key-file-is = 它的密钥文件是 { $file }
is-empty = { $file } 是空的
run-gateway-as-user-who = 请用运行 Hana 的用户来运行网关。
hana-is-not-installed = 没有安装 Hana
does-not-exist-yet = { $file } 还不存在
do-as-it-says-docs = 请按提示处理；步骤见 docs/backup.md。
it-is-made-at-first = 首次启动时创建
dsh-does-not-give-history = dsh 不提供 { $unreadable } 个会话的历史，合计里可能缺少此前没有读到的部分
gateway-log-names-them-dsh = 网关的日志里列出了它们。dsh 0.2 读不了 dsh 0.1.0 的子智能体，这无法修复。
is-sound = { $file } 完好
there-is-none-to-send = 没有可以发送测试的通知方式
add-notifier-to-config-toml = 请在 config.toml 里添加 [[notifier]]，或指定 --webhook。
took-test-notice = { $target } 收到了测试通知
notify-sends-test = { $target }；加 --notify 可以发送测试
links-in-notices-open-only = 通知里的链接只能在这台电脑上打开
for-phone-set-tls-listen = 要在手机上打开，请设置 `tls-listen`、`tunnel` 或 `public-url`。
observed = { $wire_name }，已在观察
but-it-has-no-call = { $observed }，但它缺少这些调用：{ $missing }
all-else-works-upgrade-dsh = 其他功能正常。升级 dsh-gateway 可以恢复这些功能。
wait-or-run-dsh-gateway = 请稍等，或运行 `dsh-gateway rehearse`。
run-dsh-gateway-rehearse-and-paste = 请运行 `dsh-gateway rehearse`，把输出贴到问题报告里。升级 dsh-gateway，或换一个 dsh。
none-can-be-named-while = 不知道 dsh 的版本，无法判断
this-gateway-knows-of-none = 这个网关不知道 dsh { $release } 有任何安全公告
dsh-is-affected-by =
    dsh { $release } 受以下问题影响：
    { $lines }
upgrade-dsh-for-one-in-data = 请升级 dsh。如果它装在数据目录里，设置 `dsh-version = "latest"` 后重启。
there-is-none-on-path = PATH 里没有，所以任务没有改动记录、撤销和副本
install-git = 请安装 git。
there-is-no-backend-so-dsh = 没有可用的沙箱，dsh 的命令除非逐条批准，否则都会失败
install-bubblewrap-and-allow-unprivileged = 请安装 bubblewrap，并允许非特权用户命名空间。
deepseek-api-key-is-set = 已设置 DEEPSEEK_API_KEY
not-in-environment-and-dsh = 环境变量里没有，也无法询问 dsh 是否保存过
from-deepseek-api-key-in-dsh = 来自 dsh 环境里的 DEEPSEEK_API_KEY
saved-in-dsh = 保存在 dsh 里（{ $source }）
dsh-has-no-deepseek-api = dsh 没有 DeepSeek API Key

## dsh

listing-sessions = 列出会话
reading-history = 读取历史
making-session = 创建会话
sending-prompt = 发送提问
cancelling-turn = 取消一轮
setting-permission-mode = 设置权限模式
answering-approvals = 回应审批
loading-session = 载入会话
stopping-subagent = 停止子智能体
taking-prompt-back = 撤回提问
ending-job = 结束后台作业
deleting-schedule = 删除定时任务
listing-workspaces = 列出工作区
making-workspace = 创建工作区
listing-presets = 列出预设
listing-models = 列出模型
choosing-model = 选择模型
reading-settings = 读取设置
restoring-settings = 恢复设置
describing-credentials = 查看凭据
setting-api-key = 设置 API Key
removing-api-key = 删除 API Key
dsh-does-not-answer = dsh 没有响应：{ $cause }
dsh-refused-our-login = dsh 拒绝了网关的登录
this-dsh-has-no-call = 这个 dsh 没有用于{ $call }的调用（已尝试 { $tried }）；请升级 dsh-gateway
dsh-refused = dsh 拒绝了：{ $message }（{ $code }）
dsh-failed-with-http-500 = dsh 在 { $path } 返回了 HTTP 500
dsh-gave-answer-that-this-gateway = dsh 的回应这个网关看不懂：{ $cause }
another-dsh-process-is-writing = 另一个 dsh 进程正在写这个会话；请在那边关闭它，或换一个会话
answer-does-not-fit = 回答与问题不符
ledger-fell-too-far-behind = 账本落后连接太多
no-address-reaches-subagent = 找不到子智能体 { $id } 的地址
model-request-failed = 模型请求失败
dsh-has-no-api-key = dsh 没有 API Key。dsh 的原话：{ $said }
account-has-no-balance-left = 账户余额不足。请到供应商处充值（DeepSeek 是 platform.deepseek.com）
api-key-was-refused-dsh = API Key 被拒绝。dsh 的原话：{ $said }
provider-refused-conversation-content-reword = 供应商拒绝了对话的内容。请在新会话里换一种说法
dsh-said = { $advice }。dsh 的原话：{ $said }
dsh-ended-turn-for-reason = dsh 结束了这一轮，原因是这个网关不认识的 `{ $other }`
data-folder-has-no-file = 数据目录无法表示为文件网址
events-did-not-open = $events 没有打开：{ $message }
its-event-stream-ended = 它的事件流结束了
http-from = { $path } 返回了 HTTP { $status }
this-dsh-has-no-permission = 这个 dsh 没有 /permission 命令
setting = 设置项 { $default_model_setting }
its-socket-did-not-open = 它的连接没有打开
its-socket-closed = 它的连接关闭了
its-socket-fell-silent = 它的连接没有动静了
its-page-answers = 它的页面返回了 { $status }
its-calls-get-no-reply = 它的调用没有回应
it-speaks-neither-events-mux = 它既不支持 events.mux，也不支持 remote.mux

## gate

there-is-no-device = 没有设备 `{ $device_id }`
revoked-only-until-restart-so-do = 撤销只在重启之前有效，请再做一次：{ $error }
too-many-failed-logins-in-last = 最近一分钟登录失败的次数太多；新的链接仍然可用
hanaorigin-must-be-loopback-origin = `hanaOrigin` 必须是 http://127.0.0.1:14500 这样的本机地址
this-is-not-whole-link = 这不是本网关的完整链接
this-link-is-over-ten = 这个链接已超过十分钟
this-link-has-been-used = 这个链接已经用过了
get-another-with-dsh-gateway = { $cause }；请用 `dsh-gateway open` 或 `dsh-gateway pair` 获取新链接
this-request-comes-from-dsh = 这个请求来自 dsh 或它启动的程序
this-request-comes-from-process = 这个请求来自一个无法与 dsh 区分的进程
which-gateway-never-serves = { $detail }，网关从不为它们服务
token-of-gateway-json-is-accepted = gateway.json 的令牌只在本机地址、不经 TLS 时有效；请改为配对这台设备
bearer-token-is-wrong-it = bearer 令牌不对；它是数据目录里 gateway.json 的 `token`
hana-surface-session-is-accepted = Hana 的页面会话只在本机地址有效；请改为配对这台设备
not-logged-in-on-gateway = 尚未登录。请在网关所在的电脑上运行 `dsh-gateway open` 获取登录链接，其他设备用 `dsh-gateway pair`。程序请发送 `Authorization: Bearer <token>`
this-login-is-for-processes = 这个登录只能由运行网关的用户的进程使用
another-site-page-may-not-use = 其他网站的页面不能使用网关的 cookie
request-needs-exactly-one-valid = 请求必须有且只有一个有效的 Host
is-not-name-of-this-gateway = `{ $name }` 不是这个网关的名字；请用 --public-url 添加
page-at-may-not-call = `{ $origin }` 的页面不能调用网关；如果这是网关自己的地址，请用 --public-url 添加
this-device-was-revoked = 这台设备已被撤销

## guard

guard-off-names-it = 被 `guard-off` 关闭了
dsh-has-not-been-checked = 还没有检查过 dsh
guard-did-not-load-in-this-dsh = 防护没有在这个 dsh 里加载（{ $why }）
has-run-code-inside-dsh = { $culprit } 在 dsh 内部运行过代码，那里没有任何防护；重启后恢复
dsh-answered-request-that-lacked = dsh 回应了一个不带密钥的请求
this-dsh-has-no-hook = 这个 dsh 的文件工具没有可用的钩子
file-tools-cannot-read-secrets = 文件工具读不到机密，但命令可以：{ $why }
this-system-does-not-tell = 这个系统不告知连接属于哪个进程（{ $why }）
dsh-answers-only-gateway = dsh 只回应网关
dsh-own-processes-are-refused = dsh 自己的进程会被拒绝
dsh-own-processes-are-refused-except = dsh 自己的进程会被拒绝，父进程已结束的除外
agent-can-neither-read-credentials = 智能体既读不到凭据，也改不了 dsh 的设置

## ledger

stop-gateway-and-copy-backup = 请停止网关，把备份复制为数据目录里的 ledger.sqlite，并删除那里的 ledger.sqlite-wal 和 -shm。如果没有备份，用 `dsh-gateway --new-ledger` 启动一次：dsh 自己日志里的内容会重新读入，但来源、设备和已删除会话的费用会丢失
ledger-failed-check-free-space = 账本出错：{ $cause }。请检查数据目录的剩余空间和权限
ledger-has-format-from-newer = 账本的格式是 { $cause }，来自更新的 dsh-gateway；请升级，或换一个数据目录
ledger-is-damaged = 账本已损坏：{ $cause }。{ $remedy }
ledger-is-missing-although-this-data = 账本不见了，而这个数据目录原来是有的。{ $remedy }
ledger-is-empty-as-copy = 账本是空的，复制时漏掉 -wal 文件就会这样。{ $remedy }
ledger-is-closed-since-gateway = 网关正在停止，账本已关闭

## lifecycle

only-rejection-takes-reason = 只有拒绝才能带 `reason`
call-arguments-or-its-op = 这次调用的参数或所属任务未知，只能允许一次
approval-takes-outcome-allowed-once = 审批需要 `outcome`：`allowed-once`、`allowed-for-op` 或 `rejected`
question-takes-answers-id-selected = 问题需要 `answers`：[{"{"}id, selected, custom{"}"}]
give-exactly-one-answer-to-each = 这些问题每个都要恰好一个回答：{ $ids }
is-not-option-of-which = `{ $unknown }` 不是 `{ $id }` 的选项，它的选项是 { $labels }；自己写的回答请放在 `custom` 里
takes-one-option-not-several = `{ $id }` 只能选一项
is-over-kib = 超过了 { $kib } KiB
has-which-cannot-be-variable = 里的 `{ $name }` 不能作为变量
cannot-set-which-dsh-or-its-sandbox = 不能设置 `{ $name }`，dsh 或它的沙箱会受它影响
values-of-are-never-stored = { $names } 的值从不保存，已在重启时丢失；请重新发送任务
op-has-cost-and-its-limit = 任务已花费 ¥{ $cost }，上限是 ¥{ $limit }
delegated-ops-have-cost-today = 委派的任务今天（北京时间）已花费 ¥{ $spent }，`daily-budget` 是 ¥{ $budget }
replies-came-with-no-usable = 有 { $unmetered_limit } 次回复没有可用的 token 数，无法保证预算
op-used-model-with-no-price = 任务用了没有价格的模型，无法保证预算
timed-out-after-s = { $seconds } 秒后超时
waiting-for-person-turn-in-its-session = ，当时在等待会话里有人发起的一轮
op-cannot-be-observed-so-it = 无法观察这个任务，所以停止了它：{ $cause }
task-field-is-empty = `task` 为空
task-is-over-mib = `task` 超过了 { $mib } MiB
maxcost-must-be-above-0 = `maxCost` 必须大于 0；不设上限请省略它
allow-takes-at-most-commands = `allow` 最多 { $max_allowed_commands } 条命令
is-in-seconds-from-0 = `{ $field }` 的单位是秒，范围是 0 到 { $max_seconds }
caller-is-at-most-characters = `caller` 最多 { $max_caller } 个字符，`{ $web_caller }` 留给 dsh 自己的界面
unknown-valid-ones-are = 未知的 { $field } `{ $value }`；可用的有：{ $valid }
timed-out-after-s-waiting = { $seconds } 秒后超时，当时在等待 dsh：{ $cause }
it-follows-which-did-not-finish = 它排在 { $id } 之后，而那个任务没有完成：{ $why }
turn-was-cancelled-in-dsh = 这一轮在 dsh 里被取消了
dsh-blocked-turn-its-session = dsh 阻止了这一轮；它的会话可能已归档
dsh-never-started-task = dsh 没有开始这个任务
dsh-stopped-before-work-was-done = 工作完成前 dsh 停止了

## model

key-is-empty = Key 是空的
api-key-is-one-word = API Key 是一串不含空格的 ASCII 字符，例如 sk-…
tool = 工具
folder-field = 目录
arguments-unknown = 参数: 未知
arguments = 参数
stated-reason = 声称的理由
commands-that-failed = 失败的命令
approvals-that-expired = 无人处理而过期的请求
waits-for-to-end = 等待 { $ahead } 结束
waits-for-person-turn-which = 等待有人在 dsh 页面发起的一轮（{ $ahead }），等待时间计入超时
waits-for-dsh = 等待 dsh
not-allowed-not-run = 未获批准，未执行
exit-code = 退出码
in-worktree-only = ，仅在副本中
undone = ，已撤销
changed-files = 改动的文件
binary = 二进制
and-more = … 另有 { $more } 个
incomplete = 不完整
choose-another-address-with-listen = 请用 --listen 或 --tls-listen 换一个地址。
install-one-https-nodejs-org = 请安装一个（https://nodejs.org，或 `brew install node`、`winget install OpenJS.NodeJS.LTS`），或用 DSH_NODE 指定。
dsh-node-names-it-correct = 它是 DSH_NODE 指定的；请更正或删除这个环境变量。
if-npm-registry-is-slow = 如果 npm 源很慢或连不上（在中国常见），请用 `npm config set registry <URL>` 或环境变量 npm_config_registry 换成 npmmirror 等镜像；使用代理请设置 HTTPS_PROXY。
reinstall-it-or-pass-dsh = 请重新安装它，或指定 --dsh。
quit-it-or-attach-to-it = 请退出它；或用 `--upstream <它输出的网址>` 附加到它；或用 `--dsh-home <一个空目录>` 给网关单独的目录。
use-such-dsh-or-another = 请使用这样的 dsh，或用 --dsh-home 换一个目录。
give-it-one-with-dsh = 请用 `dsh-gateway key` 设置。
replace-it-with-dsh-gateway = 请用 `dsh-gateway key` 更换，或更正 DEEPSEEK_API_KEY 后重启。
is-not-amount-of-cny = `{ $text }` 不是 0 到 900000000 的人民币金额
dsh-passed-its-rehearsal-on-this-machine = dsh { $release } 在这台电脑上通过了演练
dsh-failed-rehearsal-step = dsh { $release } 没有通过演练的 `{ $name }` 这一步：{ $headline }
is-not-layer-port-gate = `{ $word }` 不是防护层：应为 port、gate 或 secrets

## notify

will-retry = 将会重试
giving-up = 不再重试
cannot-notify = 无法通知 { $target }，{ $outlook }：{ $error }
dsh-needs-approval = dsh 请求批准
dsh-has-question = dsh 有个问题
dsh-request-was-allowed = dsh 的请求已允许
dsh-request-was-rejected = dsh 的请求已拒绝
dsh-question-was-answered = dsh 的问题已回答
dsh-request-was-withdrawn = dsh 的请求已撤回
open-it-on-paired-device = 请在已配对的设备上查看。
unpriced = 未定价
task = 任务
cut-short-link-has-all =
    …
    （已截断，完整内容请打开链接）
dsh-answer-was-cut-short = dsh 的回答被截断
dsh-finished = dsh 任务完成
dsh-task-was-cancelled = dsh 任务已取消
dsh-ran-out-of-time = dsh 任务超时
dsh-reached-its-budget = dsh 任务超出预算
dsh-was-blocked = dsh 任务被阻止
dsh-was-interrupted = dsh 任务被中断
dsh-failed = dsh 任务失败
dsh-gateway-test = dsh-gateway 测试
notices-get-through = 通知可以送达。
check-its-url-and-secret = 请检查 config.toml 里它的 `url` 和 `secret`，以及 HTTPS_PROXY。
notifier-is-set-twice = 通知方式 { $target } 设置了两次
no-signing-key = 没有签名密钥
cannot-set-up-tls = 无法建立 TLS
is-damaged = { $path } 已损坏
open = 查看
allow-once = 允许一次
reject = 拒绝
url-has-no-topic = 网址里没有主题
url-has-no-device-key = 网址里没有设备密钥
something-that-is-not-json = 不是 JSON 的内容

## observer

no-reply-in-s-it = { $seconds } 秒内没有回应；它可能卡住了
dsh-wants-its-login-token = dsh 需要它的登录令牌。请复制 `dsh web` 上次启动时输出的整行 `http://127.0.0.1:PORT/?token=…`，用 --upstream "<那个网址>" 启动网关（保留引号）。dsh 每次重启令牌都会变
dsh-is-proxied-but-not-observed = dsh 只被代理而没有被观察，所以没有账本和通知：{ $cause }
history-of-session-cannot-be-read = 读不到会话 { $id } 的历史：{ $why }

## ops

is-not-file-name = `{ $name }` 不是文件名
is-not-base64 = `{ $name }` 不是 base64：{ $error }
at-most-files-of-mib = 最多 { $max_files } 个文件，合计不超过 { $mib } MiB
cannot-save = 无法保存 `{ $name }`：{ $error }
cannot-read-attachment = 无法读取 { $file }：{ $error }
there-is-no-approval = 没有审批 `{ $id }`
answer-was-sent-but-dsh = 回答已发出，但 dsh 的日志里还没有；请再查看一次这个审批
already-decided-as = 这件事已经处理过了：{ $outcome }{ $by }
env-cannot-be-set = 无法设置 `env`：{ $why }
attached-dsh-has-no-way = 附加的 dsh 无法给单个任务设置环境变量
preset-minimal-shares-one-shell = 预设 `minimal` 让一个会话的所有任务共用一个 shell
this-dsh-has-no-hook-for = 这个 dsh 没有可用的钩子
session-log-cannot-be-read = 读不到会话的日志
this-idempotency-key-was-used = 这个 Idempotency-Key 已用于另一个请求
no-budget-can-be-kept-for = `{ $provider }` 的 `{ $model }` 没有价格，无法保证预算；请在 config.toml 里添加 [[price]]
there-is-no-op = 没有任务 `{ $id }`
begins-several-ops-ids = 有多个任务的 ID 以 `{ $id }` 开头：{ $fitting }
session-cannot-be-set-back = 无法把会话 { $session_id } 恢复为 { $mode }：{ $error }
this-op-ran-in-new = 这个任务在新会话里运行，没有该目录之前的对话：{ $why }
sessionid-resumes-session-and-session = `sessionId` 是继续会话，`session: new` 是新建会话；只能给一个
give-cwd-or-sessionid-to-resume = 请给出 `cwd`，或要继续的 `sessionId`
worktree-needs-cwd-and-no-sessionid = `worktree` 需要 `cwd`，且不能带 `sessionId`；要在副本里继续，只给那个任务的 `sessionId` 即可
dsh-has-no-session-that-takes = dsh 没有可以提问的会话 `{ $session_id }`
session-has-preset-which-cannot = 这个会话的预设是 `{ $own }`，不能更改；要用 `{ $wanted }` 请新建会话
session-is-archived-use-another = 会话 `{ $session_id }` 已归档；请换一个
folder-is-unusable = 目录 `{ $cwd }` { $why }
is-not-absolute-path-on-gateway = 不是网关所在电脑上的绝对路径
does-not-exist-or-cannot = 不存在或打不开：{ $error }
is-file = 是一个文件
has-real-path-that-is-not-unicode = 的真实路径不是 Unicode
dsh-has-no-api-key-dsh = dsh 没有 API Key。dsh 的原话：{ $why }
cannot-make = 无法创建 { $folder }：{ $error }
cwd-is-in-worktree-already = `cwd` 已经在一个副本里
cannot-make-worktree = 无法创建副本：{ $error }
no-snapshot-could-be-taken = 无法保存快照：{ $why }
files-over-64-mib-or-unreadable = 超过 64 MiB 或读不了的文件没有包含在内：{ $names }
changes-by-at-same-time = 可能包含 { $rivals } 同时做的改动
what-others-changed-while-dsh = 包含了 dsh 不在时别人做的改动
text-is-empty = `text` 为空
op-has-ended-or-is-stopping = 任务已结束或正在停止；请向它的会话发送新任务
op-is-still-running-wait = 任务仍在运行；请等它结束，或取消它
only-delegated-op-that-was-sent = 只有已发送且可以写入的委派任务才会记录改动
is-working-on-those-files = { $id } 正在处理这些文件；请等它结束，或取消它
its-worktree-is-kept = 它的副本已保留
work-that-still-runs = 仍在运行的工作
for-what-is-only-there = { $kept }，因为有些东西只在那里：{ $obstacles }
op-snapshots-are-gone-they = 任务的快照已不存在；快照保留 30 天
nothing-was-changed-since-these = 没有做任何改动，因为这些文件后来又变了：{ $paths }

## pages

waiting-for-dsh = 正在等待 dsh
this-page-recovers-by-itself = dsh 就绪后，本页会自动恢复。
this-link-no-longer-works = 链接已失效
not-allowed = 访问被拒绝
something-went-wrong = 出错了
console-has-no-such-file = 控制台没有这个文件

## platform

unexpected-reply-about-socket = 关于连接的回应不符合预期
it-does-not-show-even = 连网关自己的连接都查不到

## proxy

no-progress-for = { $limit } 内没有进展
dsh-did-not-send-whole = dsh 没有发完整个文件：{ $error }
only-websocket-upgrades-are-relayed = 只转发 WebSocket 升级
websocket-request-arrived-without-its-upgrade = WebSocket 请求缺少 Upgrade 头，多半是被反向代理丢掉了；在 nginx 里请设置 `proxy_http_version 1.1`，并转发 Upgrade 和 Connection 头
request-names-no-path = 请求没有路径
there-is-no-such-picture = 没有这张图片
dsh-switched-protocols-unasked = dsh 擅自切换了协议
dsh-did-not-answer-within = dsh 在 { $seconds } 秒内没有回应
dsh-does-not-answer-at = dsh 在 { $authority } 没有响应：{ $error }
request-body-stalled-was-cut = 请求体停住了、被截断或格式不对
dsh-dropped-request-which-was-not-sent = dsh 丢掉了请求，网关没有重发：{ $error }

## rehearsal

answers = { $path } 返回了 { $status }
dsh-asks-for-decision-where = dsh 在不该询问的地方请求决定
op-failed = 任务失败：{ $error }
op-ended-without-asking-for-decision = 任务没有请求决定就结束了
connection-to-dsh-was-lost = 与 dsh 的连接断开了
guard-did-not-load = 防护没有加载
dsh-port-answers-without-secret = dsh 的端口不带密钥也会回应
agent-read-gateway-token = 智能体读到了网关的令牌
op-variable-did-not-reach = 任务的环境变量没有传到它的命令
gateway-served-command-of-dsh = 网关为 dsh 的命令提供了服务
rehearsing-gateway-did-not-start = 用于演练的网关没有启动
dsh-does-not-boot = dsh 无法启动：{ $error }
it-did-not-finish-in-s = { $seconds } 秒内没有完成
not-tried-since-failed = 没有尝试，因为 `{ $last }` 失败了
cannot-remove = 无法删除 { $path }
dsh-boots-and-has-every = dsh 能启动，所需的调用齐全
page-is-served-and-rewritten = 页面能提供并被改写
prompt-is-answered = 提问得到回答
tool-runs = 工具能运行
approval-shows-its-arguments-and-is-allowed = 审批显示真实参数，能允许也能拒绝
question-is-answered = 问题能回答
subagent-usage-goes-to-its-op = 子智能体的用量记在它的任务上
cancelling-stops-work = 取消能停止工作
history-makes-up-for-lost = 断线后能从历史补齐
agent-reaches-neither-dsh-port = 智能体碰不到 dsh 的端口、网关和网关的令牌
ledger-equals-model-bill = 账本与模型的账单一致
page-came-without-gateway-script = 页面里没有网关的脚本
page-names-no-script-of-dsh = 页面里没有 dsh 的脚本
is-not-script = { $path } 不是脚本
file-was-not-written-dsh = 文件没有写入；dsh 告诉模型的是 { $heard }
op-does-not-show-one = 任务里没有显示那一次调用及其结果
approval-shows-in-place-of = 审批显示的是 { $args }，而不是 { $arguments }
allowed-command-did-not-run = 允许的命令没有运行
rejected-command-ran = 拒绝的命令运行了
answer-was-but-dsh-told = 回答是 `{ $chosen }`，但 dsh 告诉模型的是 { $heard }
no-subagent-ran-dsh-told = 没有子智能体运行；dsh 告诉模型的是 { $heard }
op-subagents = 任务的子智能体
dsh-goes-on-working-after = 取消之后 dsh 仍在工作
op-did-not-end-as-cancelled = 任务没有以取消结束
op-one-request-is-counted = 任务的一次请求被计了 { $requests } 次
ledger = 账本
model-said-but-op-has = 模型说的是 `{ $expected }`，任务里却是 `{ $answer }`
requests-cache-misses-cache-hits = 请求数、缓存未命中、缓存命中和输出在账单上是 { $billed }，在{ $who }里却是 { $counted }

## search

query-is-1-to-characters = 查询的长度是 1 到 { $max_query } 个字符

## server

no-gateway-has-run-on-yet = { $path } 上还没有运行过网关
cannot-listen-on = 无法监听 { $address }：{ $error }。
body-is-framed-by-content = 请求体只能用 Content-Length 或单独的 `chunked` 分帧
gateway-opens-no-tunnels = 网关不建立隧道

## status

gateway-crashed-and-is-started = 网关的 { $task } 崩溃了，正在重新启动：{ $detail }
dsh-is-starting = dsh 正在启动

## supervisor

gateway-data-folder-is-inside = 网关的数据目录在 dsh 的目录里面
cannot-find-gateway-own-executable = 找不到网关自己的可执行文件
cannot-start-keeper-process = 无法启动守护进程
dsh-that-this-data-folder = 这个数据目录使用的 dsh（{ $path }）不见了。
another-dsh-process-is-using = 另一个 dsh（进程 { $pid }）正在使用 { $home }，两个进程同时使用会损坏它。
was-written-by-newer-dsh = { $home } 是更新的 dsh 写的，dsh { $release } 会出错或损坏它。它需要 dsh { $needed } 或更高版本。
is-damaged-delete-it-to-choose = { $file } 已损坏；删除它即可重新选择
npm-registry-does-not-answer = npm 源没有响应
npm-finds-no-dsh = npm 找不到 dsh { $version_or_tag }：{ $complaint }
cannot-install-dsh = 无法安装 dsh { $release }：{ $error }。
installing-dsh-from-npm = 正在从 npm 安装 dsh { $release }
installed-dsh-does-not-run = 安装的 dsh { $release } 无法运行
npm-installed-dsh-not = npm 安装的是 dsh { $found }，而不是 { $release }
npm-did-not-finish-in-minutes = npm 在 { $minutes } 分钟内没有完成
resolving-packages = 正在解析依赖
packages-fetched = 已下载 { $packages } 个包
installing-dsh-stage = 正在从 npm 安装 dsh { $release }：{ $stage }
request-to-registry-failed-with = 对 npm 源的请求失败：{ $code }
came-without-npm-install-npm = { $path } 没有附带 npm；请安装 npm
no-program-to-run = 没有要运行的程序
cannot-run = 无法运行 { $program }
there-is-no-free-port = 本机没有可供 dsh 使用的空闲端口
cannot-write-overlay-for-dsh = 无法写入 dsh 的配置补丁
dsh-printed-unusable-address = dsh 输出的地址不可用
this-gateway-cannot-observe-it = 这个网关无法观察它：{ $why }
dsh-ended-by-itself =
    dsh 自己退出了
    { $output }
dsh-ended-with = dsh 已退出：{ $error }
npm-latest-to-be-installed = npm 上的最新版，下次启动时安装，目录是 { $home }
in-data-folder = 在数据目录里
to-be-installed-at-next = 下次启动时安装
with-home = { $release } { $place }，目录是 { $home }
trying-again-in-s =
    { $cause }
    { $seconds } 秒后重试。
starting-dsh-on = 正在 { $home } 上启动 dsh { $release }
dsh-is-not-running = dsh 没有运行
undoing-upgrade-of-dsh-that-was-cut = 正在撤销一次被打断的 dsh 升级
using-dsh-since-npm-latest = 使用 dsh { $locked }，因为 npm 上的最新版不可用：{ $why }
cannot-write-to = 无法写入 { $home }
it-needs-node = 它需要 Node { $needed }。
cannot-use-node = 无法使用 { $named }：{ $error }。
there-is-no-node-which = 没有这个 dsh 需要的 Node { $needed }。
installing-private-node-with = 正在用 { $conda } 安装专用的 Node { $major }
too-many-private-nodes-delete = 专用的 Node 太多了；请删除数据目录里的 node*
could-not-install-node = { $conda } 无法安装 Node { $needed }：{ $error }
conda-forge-newest-node-will = conda-forge 上最新的 Node 不可用
node-is-too-old = Node { $version } 太旧，这个 dsh 需要 { $needed }
node-is-of-wrong-line = Node { $version } 不是合适的系列，这个 dsh 需要 { $needed }
hangs = { $name } 卡住了
printed-no-version = { $name } 没有输出版本号（{ $status }）。{ $complaint }
or-later = { $lowest } 或更高
or-later-in-major = { $lowest } 或更高的 { $major }
there-is-no-dsh-at = { $name } 处没有 dsh
dsh-does-not-run = dsh 无法运行。{ $needed }
move-to-dsh-failed-and-old = 换到 dsh { $wanted } 失败，仍使用原来的 dsh：{ $error }
moving-to-dsh = 正在换到 dsh { $release }
cannot-back-up-dsh-home = 无法备份 dsh 的目录
it-does-not-boot-on-real = 它在真实的目录上无法启动，目录已恢复原样
cannot-put-dsh-home-back = 无法从 { $path } 恢复 dsh 的目录，备份本身是完整的。请腾出一些空间
dsh-takes-over-when-no-session = 没有会话在运行时将换到 dsh { $release }
rehearsal-of-dsh-could-not-be-held = 无法演练 dsh { $release }：{ $output }
rehearsing-dsh-on-scratch-home = 正在临时目录里演练 dsh { $release }
it-fails-rehearsal-step = 它没有通过演练的 `{ $name }` 这一步：{ $detail }
looking-up-latest-dsh-on-npm = 正在 npm 上查找最新的 dsh

## text

text-is-not-utf-8 = 文本不是 UTF-8；请另存为 UTF-8

## tls

domain-must-lead-to-this-machine = 域名必须指向这台电脑，它的 443 端口必须通到 `tls-listen`。
authority-is-too-slow = 证书机构响应太慢
cannot-get-certificate-for = 无法获取 { $domain } 的证书：{ $error }
authority-refused = 证书机构拒绝了
order-has-no-authorization = 订单里没有授权项
authority-offers-no-tls-alpn = 证书机构不提供 tls-alpn-01 验证
is-damaged-delete-it = { $account_file } 已损坏；请删除它
is-damaged-delete-it-and-next = { $file } 已损坏。删除它，下次启动会生成新的根证书，每台设备都要重新信任
it-has-no-name-constraints = 它没有名称约束
has-no-pem-certificate = { $chain_file } 里没有 PEM 证书
has-no-unencrypted-pem-private = { $key_file } 里没有未加密的 PEM 私钥
is-not-usable-key-for = { $key_file } 不是 { $chain_file } 可用的私钥
names-no-host-it-has-no-subjectaltname = { $chain_file } 没有写明任何主机（没有 subjectAltName），浏览器都不会接受
cannot-use-certificate = 无法使用 { $chain }
is-damaged-delete-it-and-next-start = { $file } 已损坏。删除它，下次启动会生成新证书
certificate-is-not-one-that-pairing = 证书不是配对链接里指明的那一张

## tunnel

run-tunnel-command-by-hand = 请手动运行隧道的命令，看看它需要什么。
tunnel-ended-and-is-started = 隧道已退出，正在重新启动：{ $ending }
tunnel-has-printed-no-https-address = 隧道没有输出 https 地址

## The login page, as HTML

login-logging-in = 正在登录…
login-please-log-in = 请先登录
login-this-link-has-been = 这个链接已经用过了
login-each-link-works-once = 每个链接只能用一次。添加到主屏幕的应用需要单独的链接。
login-this-link-has-expired = 这个链接已过期
login-link-works-for-ten = 链接的有效期是十分钟。
login-this-is-not-link = 这不是本网关的链接
login-part-of-it-may = 链接可能不完整。
login-cannot-reach-your-computer = 连不上你的电脑
login-check-that-it-is = 请确认电脑开着，并且和这台设备在同一个网络里。这个链接还可以再用。
login-try-again = 重试
login-on-your-computer-run = 在电脑上运行 <code>dsh-gateway pair</code>，扫描二维码，或把链接粘贴到这里。如果就在那台电脑上，请用 <code>dsh-gateway open</code>。
login-paste-link = 粘贴链接
login-log-in = 登录
login-one-more-step-trust = 还差一步：信任你的电脑
login-you-are-logged-in = 已经登录。安装一次这张证书，之后就不会再有警告；iPhone 不装就看不到回答。它只对你电脑的名字和内网地址有效。
login-download-certificate = 下载证书
login-download-it-in-safari = 用 Safari 下载。打开“设置”，点“已下载描述文件”并安装，再到“通用 → 关于本机 → 证书信任设置”里打开它。
login-in-settings-search-for = 在“设置”里搜索“CA 证书”，选择下载的文件。
login-open-file-put-it = 打开文件，放入“受信任的根证书颁发机构”，或在“钥匙串访问”里设为“始终信任”。
login-install-it-only-if = 只有它的 SHA-256 与电脑上显示的一致时才安装：
login-continue-to-dsh = 进入 dsh

## Grades, and mistakes on the command line

grade-ok = 正常
grade-warning = 注意
grade-failed = 故障
usage-unknown-word = 没有 `{ $given }` 这个命令或选项
usage-missing = 缺少 { $argument }
usage-bad-value = { $argument } 不能是 `{ $given }`。{ $why }
usage-conflict = { $argument } 不能和 { $other } 同时使用
usage-see-help = 用法见 --help。

## Single words

layer-is-active = { $name } 已生效：{ $detail }
layer-is-not-active = { $name } 未生效：{ $detail }
stop-the-gateway = 停止网关吗？
total = 合计
decided-by = （由 { $by } 处理）
