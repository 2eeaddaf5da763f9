# Messages, in Fluent (https://projectfluent.org), under the module that first uses each.

## api

this-needs-bearer-token-use = this needs the bearer token; use the command line on the gateway's machine
tunnel-has-printed-no-https = the tunnel has printed no https address yet; wait, or see `dsh-gateway doctor`
other-devices-cannot-reach-this-gateway = other devices cannot reach this gateway; start it with --tls-listen 0.0.0.0:3443, with --tunnel cloudflared, or with --public-url behind a front proxy
login-page-has-no-such = the login page has no such file
this-link-has-expired-or-is-not = this link has expired or is not whole; the console lists what is pending
this-link-alone-can-only = this link alone can only reject; open it on a paired device to allow
this-was-already-decided = this was already decided
gateway-does-not-have-dsh = the gateway does not have dsh's API key. It has that of a dsh that it launched, once you have run `dsh-gateway key`
provider-gave-no-balance = the provider gave no balance: { $error }
it-answered = it answered { $status }
its-answer-is-not-balance = its answer is not a balance
body-is-over-kib = the body is over { $kib } KiB
request-body-stalled = the request's body stalled
this-dsh-takes-its-key = this dsh takes its key from DEEPSEEK_API_KEY, and lets nothing replace it; change or remove that variable, and restart the gateway
this-route-does-not-take = this route does not take that method
gateway-has-no-such-route = the gateway has no such route; see /gateway/v1/openapi.json
limit-is-from-1-to = `limit` is from 1 to { $max_limit }
cursor-is-not-next-of-any = `cursor` is not the `next` of any page
wait-is-from-0-to-seconds = `wait` is from 0 to { $max_wait_seconds } seconds
gateway-is-stopping-or-this-login = the gateway is stopping, or this login was revoked
cancelled-by = cancelled by { $name }
from-is-after-to = `from` is after `to`
ledger-has-no-session = the ledger has no session `{ $session_id }`
session-is-at-work-cancel = the session is at work; cancel its op, or wait for its end

## books

opid-is-empty = `opId` is empty
line = line { $number }
entry = entry { $number }
nothing-more-runs-for-this-op = Nothing more runs for this op: { $why }.

## changes

git-gave-odd-diff = git gave an odd diff
git-failed = git failed: { $complaint }
git-is-not-installed = git is not installed
cannot-run-git = cannot run git
git-took-over-s = git took over { $seconds } s
git-said-nothing = git said nothing
folder-is-dsh-or-gateway = the folder is dsh's or the gateway's own
over-files-are-new-or-changed = over { $max_new_files } files are new or changed
over-gib-of-files-are-new = over { $gib } GiB of files are new or changed
listing-files-failed = listing files failed
its-snapshots-are-gone-they = its snapshots are gone; they are kept for 30 days

## cli

that-is-approval-not-question = that is an approval, not a question; use `approve`
say-which-question-each-answer = say which question each answer is for: { $forms }
nothing-is-waiting-for-decision = Nothing is waiting for a decision.
cannot-start-gateway = cannot start a gateway
started-gateway-in-background-stop = Started a gateway in the background; `{ $command } stop` ends it.
gateway-did-not-start = the gateway did not start. { $log }
dsh-is-not-ready = dsh is not ready: { $detail }
reads-it-at-its-next = { $op_id } reads it at its next step.
cannot-connect-to-gateway-at-if = cannot connect to the gateway at { $url }: { $cause }. If this command runs in a sandbox, as Codex's commands do, allow it the network or use `dsh-gateway mcp`
no-gateway-is-running-on-start = no gateway is running on { $path }; start one with `dsh-gateway`
gateway-answered = the gateway answered { $status }
this-machine-login-was-revoked = this machine's login was revoked or has expired; `dsh-gateway connect` with a new pairing link
gateway-does-not-answer = the gateway does not answer
name-op = name an op
is-damaged-run-dsh-gateway = { $file } is damaged; run `dsh-gateway connect` again
this-data-folder-is-not-connected = this data folder is not connected
disconnected-revoke-device-on-gateway = Disconnected. Revoke the device on the gateway too.
gateway-is-running-on-this-data = a gateway is running on this data folder; stop it, or choose another with --data-dir
that-is-not-pairing-link = that is not a pairing link, which looks like https://HOST/gateway/login#CODE; keep it in quotes
cannot-reach-link-is-not-spent = cannot reach { $url }; the link is not spent
that-address-is-not-gateway = that address is not a gateway
connected-to-for-30-days = Connected to { $url } for 30 days. Give `run` a folder of that machine with --workdir.
it-works-once-for-ten =
    { $url }
    It works once, for ten minutes. Whoever opens it gets a shell on this machine.
if-browser-warns-go-on-only =
    If the browser warns, go on only if the certificate's SHA-256 is
    { $fingerprint }
page-then-offers-authority-to-trust =
    The page then offers an authority to trust, whose SHA-256 is
    { $fingerprint }
revoked-lost-phone-still-gets = Revoked { $device_id }. A lost phone still gets pushes, so also change your notifiers' topics or keys.
device-name-logged-in-expires = DEVICE,NAME,LOGGED IN,EXPIRES
time-action-by-detail = TIME,ACTION,BY,DETAIL
correct = Correct { $config }.
is-not-set-here-give = `{ $shown }` is not set here; give the name of a variable, and export its value
differs-from-key-that-dsh = differs from the key that dsh uses, which pays for this task
is-not-passed-on-dsh = is not passed on: dsh uses its own key, which may be another
is-not-passed-on-and-dsh = is not passed on, and dsh has no key
your-deepseek-api-key-to-use = Your DEEPSEEK_API_KEY { $standing }. To use yours, run `{ $command } stop` and start it again.
that-was-decided-elsewhere =
    {""}
    That was decided elsewhere.
allow-this-once-y-n = Allow this once? [y/N, or a for the rest of this op]{" "}
number-option-or-your-own = A number, an option or your own answer:{" "}
op-goes-on-when-gateway = the op goes on when a gateway runs again; opId: { $op_ids }
no-node-22-19-with-its-npm = No Node 22.19+ with its npm was found to pack, so installing dsh will need an npm on PATH where Hana runs.
install-it-in-hana-under = Install it in Hana under Extensions, and approve what it asks for.
drag-it-into-hana-plugin = Drag it into Hana's plugin settings, with full-access plugins allowed. If it replaces DSHana, restart Hana.
cannot-write = cannot write { $file }
wrote = Wrote { $out }. { $next_step }
key-is-never-argument-which = a key is never an argument, which other programs and the shell's history can read; run `dsh-gateway key` and paste it, or pipe it in
dsh-has-saved-key-and-uses = dsh has saved the key, and uses it from its next request.
dsh-has-no-key-now = dsh has no key now.
saved-key-is-gone-dsh = The saved key is gone. dsh still has one from its environment.
deepseek-api-key-it-will = DeepSeek API key (it will not show):{" "}
there-is-no-ledger-in = there is no ledger in { $path }
exists-and-is-not-earlier = { $copy } exists and is not an earlier backup; name another file
wrote-it-holds-prompts-and-answers = Wrote { $copy }. It holds prompts and answers, so keep it private.
removed-text-of-ops-from-ledger = Removed the text of { $ops } ops from the ledger, and kept their spend. dsh's own log, forks of the session and backups are not touched.
options-of-serve-go-after = the options of `serve` go after it, and other commands do not take them
cannot-start-runtime = cannot start the runtime
this-command-is-refused-inside = this command is refused inside dsh's shell (DSH_WEB_URL is set), where dsh's agent could use it on itself
attached-dsh-before-0-2 = An attached dsh before 0.2 cannot end a job; what the job wakes is cancelled.
not-ended-yet = Not ended yet: { $kind } { $brief }. { $hint }
no-gateway-is-running-so-op = no gateway is running, so the op cannot end; start one with `dsh-gateway`
no-ops = No ops.
op-status-caller-started-took = OP,STATUS,CALLER,STARTED,TOOK,COST,TASK
standard-input-is-silent = Standard input sent nothing in 2 s, and is left out. --no-stdin skips this wait.
answer = Answer
continued = continued
new = new
which-is-large-consider-new = , which is large; consider --new-session next time
still-running = Still running
to-end-them = To end them:
tool-calls = Tool calls
and-earlier = … and { $more } earlier
waiting-for-decision = Waiting for a decision
then-go-on-waiting = Then go on waiting:
requests-input-tokens-cache-hits = { $requests } requests · input { $input } tokens, cache hits { $hits } ({ $rate }) · output { $output }
queued = queued
needs-decision = needs a decision
running = running
interrupted = interrupted
done-but-answer-hit-token = done, but the answer hit the token limit
done = done
cancelled = cancelled
timed-out = timed out
over-budget = over budget
blocked = blocked
failed = failed
unpriced-no-price-is-known = unpriced (no price is known for this model)
off-peak = off-peak
peak = peak
requests-at-peak-rest-off = { $peak } requests at peak, the rest off-peak
hit-miss-output = { $total } (hit { $hit } + miss { $miss } + output { $output })
prices-checked = prices checked { $checked }
more-unpriced = { $unpriced } more unpriced
more-unmetered = { $unmetered } more unmetered
status = Status
error = Error
queue = Queue
note = Note
op = Op
session = Session
usage = Usage
context = Context
cost = Cost
folder = Folder
project = Project
log = Log
no-gateway-is-running-so-these = No gateway is running, so these figures are as of its last stop.
these-figures-are-stale-ledger = These figures are stale: the ledger is behind dsh, or cannot be written.
requests-cache-miss-cache-hit = { $grouping },REQUESTS,CACHE MISS,CACHE HIT,OUTPUT,HIT RATE,COST
days-are-in-beijing-time =
    {""}
    Days are in Beijing time. Prices were checked on { $prices_checked }.
    Left out of the cost: { $unpriced_requests } requests with no known price, and { $unmetered_requests } for which dsh reported no usage.
provider-names-no-balance = The provider names no balance.
there-are-more-page =
    {""}
    There are more: --page { $page }
no-session-matches = No session matches.
imported-ops-were-already-there = Imported { $imported } ops; { $already_present } were already there; { $count } could not be read.
there-is-no-flag-if = there is no flag { $flag }; if that is the task, give it with --task
give-task-as-argument-in-task = give a task: as an argument, in --task-file or on standard input
task-is-empty = the task is empty
give-workdir-folder-on-gateway = give --workdir: a folder on the gateway's machine
there-is-no-folder = there is no folder { $folder }
timeout-is-number-of-seconds = a timeout is a number of seconds
cannot-read = cannot read { $file }
is-not-file-of-at-most = { $file } is not a file of at most 32 MiB
cannot-create = cannot create { $folder }
skill-that-was-there-is-now = The skill that was there is now { $kept }
installed = Installed { $file }
skill-runs-dsh-gateway-which = The skill runs `dsh-gateway`, which is not on PATH yet.
no-gateway-is-running = No gateway is running.
gateway-goes-on = The gateway goes on.
gateway-was-asked-to-stop = the gateway was asked to stop but is still running
gateway-has-stopped = The gateway has stopped.
these-ops-go-on-in-dsh = These ops go on in dsh, with no limits until a gateway runs again:
stopping-interrupts-these-ops = Stopping interrupts these ops:

## compatibility

no-task-can-be-delegated = no task can be delegated to it
no-budget-can-be-kept = no budget can be kept
guard-cannot-be-relied-on = the guard cannot be relied on
approvals-must-be-decided-in-dsh = approvals must be decided in dsh's own page
questions-must-be-answered-in-dsh = questions must be answered in dsh's own page
dsh-failed-rehearsal-step-upgrade = { $consequence }: dsh { $dsh_version } failed the rehearsal's step `{ $name }` ({ $headline }). Upgrade dsh-gateway, or run `dsh-gateway rehearse` to try again
this-gateway-is-tested-with = this gateway is tested with { $dsh }
is-rehearsed-on-scratch-home = { $dsh } is rehearsed on a scratch home once it has started
attached-dsh-does-not-name = the attached dsh does not name its release, and is used untried
attached-is-used-untried-until = the attached { $dsh } is used untried until `dsh-gateway rehearse --dsh PATH`
this-dsh-has-not-been = this dsh has not been rehearsed yet; the gateway's log says why

## config

this-account-has-no-data = this account has no data folder; pass --data-dir
cannot-lock = cannot lock { $path }
another-gateway-is-already-running = another gateway is already running on { $value }. Use `dsh-gateway open` to log in to it, `dsh-gateway stop` to end it, or --data-dir for a second one
fault-at-line = line { $line }: { $what }
this-key-is-set-twice = this key is set twice
listen-is-plain-http-and-would = `listen` is plain HTTP, and { $listen } would send credentials over the network in the clear. Use --tls-listen, or put an HTTPS proxy in front and name it with --public-url https://…
tls-cert-and-tls-key = `tls-cert` and `tls-key` go together
tls-cert-is-of-no-use = `tls-cert` is of no use without `tls-listen`
acme-and-tls-cert-each = `acme` and `tls-cert` each say which certificate to use; set only one
acme-directory-is-of-no-use = `acme-directory` is of no use without `acme`
tunnel-is-empty-give-command = `tunnel` is empty; give a command, or `cloudflared`
dsh-dsh-version-and-upstream = `dsh`, `dsh-version` and `upstream` each say which dsh to use; set only one
allow-from-link-needs-details = `allow-from-link` needs `details`: nobody should allow what they cannot see
url-of-ends-in-its-topic = the `url` of { $service } ends in its topic or device key
takes-no-secret-its-key = { $service } takes no `secret`; its key is in the `url`
telegram-needs-chat-and-no-other = telegram needs a `chat`, and no other kind takes one
webhook-secret-is-whsec-and-at-least = a webhook's `secret` is `whsec_` and at least 24 bytes in base64
expected-cny-per-million-tokens = expected CNY per million tokens, from 0 to 10000, with at most four decimals
is-not-one-of = `{ $text }` is not one of: { $valid }
is-not-address-and-port = `{ $text }` is not an address and port such as 127.0.0.1:3090
expected-url-that-starts-with-http = expected a URL that starts with http:// or https://
path-prefix-cannot-work-because = the path prefix `{ $path }` cannot work, because dsh's page and its plugins request URLs from the root; give the gateway a host name or a port of its own
expected-only-scheme-host-and-port = expected only a scheme, a host and a port, such as https://dsh.example.com
expected-one-domain-name-such = expected one domain name, such as dsh.example.com
is-neither-latest-nor-release = `{ $text }` is neither `latest` nor a release such as 0.2.1-rc.2
expected-dsh-own-plain-http = expected dsh's own plain HTTP address, such as http://127.0.0.1:3080/?token=…
expected-seconds-from-0-1 = expected seconds from 0.1 to 86400
is-not-day-such-as-2028 = `{ $text }` is not a day such as 2028-01-01 or a range such as 2028-01-01..2028-01-03

## dates

is-not-day-such-as-2027 = `{ $typed }` is not a day such as 2027-01-01
is-not-month-such-as-2027 = `{ $typed }` is not a month such as 2027-01
is-not-time-such-as-2027 = `{ $typed }` is not a time such as 2027-01-01 or 2027-01-01 12:00

## doctor

run-dsh-gateway-key-or-enter = Run `dsh-gateway key`, or enter a key in dsh's Settings, under Models.
not-needed-for-attached-dsh = not needed for an attached dsh
none-fits-this-dsh-with-micromamba = none fits this dsh; with micromamba or conda the gateway makes its own
attached-at = attached at { $upstream }
correct-or-remove-dsh-version = Correct or remove `dsh-version`, and restart the gateway.
do-as-it-says-or-name = Do as it says, or name a working dsh with --dsh.
if-it-lasts-restart-dsh = If it lasts, restart dsh; if it is a new release, upgrade dsh-gateway.
wait-and-ask-again = Wait, and ask again.
upgrade-dsh-gateway-or-use = Upgrade dsh-gateway, or use a release of dsh that it is tested with.
mend-cause-above-gateway-keeps = Mend the cause above; the gateway keeps trying by itself.
unknown-while-no-gateway-runs = unknown while no gateway runs
start-dsh-gateway-and-ask = Start `dsh-gateway`, and ask again.
check-that-upstream-is-dsh = Check that `upstream` is a dsh, of a release that the gateway is tested with.
start-dsh-web-and-set = Start `dsh web`, and set `upstream` to the whole URL that it prints, token and all.
until-that-is-mended-dsh = Until that is mended, dsh's agent may be able to approve itself. See docs/security.md.
attached-dsh-is-not-ours = an attached dsh is not ours to guard
it-is-checked-at-each = it is checked at each start of dsh
listening-at = listening at { $url }
end-what-is-using-it = End what is using it, or choose another with { $flag }.
is-free = { $listen } is free
renew-or-correct-files-of-tls = Renew or correct the files of `tls-cert` and `tls-key`; delete a generated tls.pem to get a new one.
not-needed-without-tls-listen = not needed without --tls-listen
one-is-generated-at-first = one is generated at the first start
none-has-been-issued-for-yet = none has been issued for { $domain } yet
for-until-sha-256 = for { $names } until { $expires_at }; SHA-256 { $fingerprint }
expired = expired: { $detail }
expires-soon = expires soon: { $detail }
open-any-plugin-tab-in-hana = Open any plugin's tab in Hana once, which makes the file, and check --hana-home.
its-key-file-is = its key file is { $file }
is-empty = { $file } is empty
run-gateway-as-user-who = Run the gateway as the user who runs Hana.
hana-is-not-installed = Hana is not installed
does-not-exist-yet = { $file } does not exist yet
do-as-it-says-docs = Do as it says; docs/backup.md has the steps.
it-is-made-at-first = it is made at the first start
dsh-does-not-give-history = dsh does not give the history of { $unreadable } sessions, so totals may lack what was not read earlier
gateway-log-names-them-dsh = The gateway's log names them. dsh 0.2 cannot read the subagents of dsh 0.1.0, which nothing mends.
is-sound = { $file } is sound
there-is-none-to-send = there is none to send a test to
add-notifier-to-config-toml = Add a [[notifier]] to config.toml, or pass --webhook.
took-test-notice = { $target } took a test notice
notify-sends-test = { $target }; --notify sends a test
links-in-notices-open-only = links in notices open only on this machine
for-phone-set-tls-listen = For a phone, set `tls-listen`, `tunnel` or `public-url`.
observed = { $wire_name }, observed
but-it-has-no-call = { $observed }, but it has no call for { $missing }
all-else-works-upgrade-dsh = All else works. Upgrade dsh-gateway to get those back.
wait-or-run-dsh-gateway = Wait, or run `dsh-gateway rehearse`.
run-dsh-gateway-rehearse-and-paste = Run `dsh-gateway rehearse`, and paste its output into a bug report. Upgrade dsh-gateway, or use another dsh.
none-can-be-named-while = none can be named while dsh's release is unknown
this-gateway-knows-of-none = this gateway knows of none for dsh { $release }
dsh-is-affected-by =
    dsh { $release } is affected by
    { $lines }
upgrade-dsh-for-one-in-data = Upgrade dsh. For one in the data folder, set `dsh-version = "latest"` and restart.
there-is-none-on-path = there is none on PATH, so ops have no changes, undo or worktree
install-git = Install git.
there-is-no-backend-so-dsh = there is no backend, so dsh's commands fail unless each is approved
install-bubblewrap-and-allow-unprivileged = Install bubblewrap, and allow unprivileged user namespaces.
deepseek-api-key-is-set = DEEPSEEK_API_KEY is set
not-in-environment-and-dsh = not in the environment, and dsh cannot be asked for a saved one
from-deepseek-api-key-in-dsh = from DEEPSEEK_API_KEY in dsh's environment
saved-in-dsh = saved in dsh ({ $source })
dsh-has-no-deepseek-api = dsh has no DeepSeek API key

## dsh

listing-sessions = listing sessions
reading-history = reading history
making-session = making a session
sending-prompt = sending a prompt
cancelling-turn = cancelling a turn
setting-permission-mode = setting the permission mode
answering-approvals = answering approvals
loading-session = loading a session
stopping-subagent = stopping a subagent
taking-prompt-back = taking a prompt back
ending-job = ending a job
deleting-schedule = deleting a schedule
listing-workspaces = listing workspaces
making-workspace = making a workspace
listing-presets = listing presets
listing-models = listing models
choosing-model = choosing a model
reading-settings = reading settings
restoring-settings = restoring settings
describing-credentials = describing credentials
setting-api-key = setting the API key
removing-api-key = removing the API key
dsh-does-not-answer = dsh does not answer: { $cause }
dsh-refused-our-login = dsh refused our login
this-dsh-has-no-call = this dsh has no call for { $call } (tried { $tried }); upgrade dsh-gateway
dsh-refused = dsh refused: { $message } ({ $code })
dsh-failed-with-http-500 = dsh failed with HTTP 500 at { $path }
dsh-gave-answer-that-this-gateway = dsh gave an answer that this gateway does not understand: { $cause }
another-dsh-process-is-writing = another dsh process is writing this session; close it there, or use another session
answer-does-not-fit = the answer does not fit
ledger-fell-too-far-behind = the ledger fell too far behind its socket
no-address-reaches-subagent = no address reaches the subagent { $id }
model-request-failed = the model request failed
dsh-has-no-api-key = dsh has no API key. dsh said: { $said }
account-has-no-balance-left = The account has no balance left. Top it up with the provider (for DeepSeek, platform.deepseek.com)
api-key-was-refused-dsh = The API key was refused. dsh said: { $said }
provider-refused-conversation-content-reword = The provider refused the conversation's content. Reword the task in a new session
dsh-said = { $advice }. dsh said: { $said }
dsh-ended-turn-for-reason = dsh ended the turn for a reason that this gateway does not know: `{ $other }`
data-folder-has-no-file = the data folder has no file URL
events-did-not-open = $events did not open: { $message }
its-event-stream-ended = its event stream ended
http-from = HTTP { $status } from { $path }
this-dsh-has-no-permission = this dsh has no /permission command
setting = the setting { $default_model_setting }
its-socket-did-not-open = its socket did not open
its-socket-closed = its socket closed
its-socket-fell-silent = its socket fell silent
its-page-answers = its page answers { $status }
its-calls-get-no-reply = its calls get no reply
it-speaks-neither-events-mux = it speaks neither events.mux nor remote.mux

## gate

there-is-no-device = there is no device `{ $device_id }`
revoked-only-until-restart-so-do = revoked only until a restart, so do it again: { $error }
too-many-failed-logins-in-last = too many failed logins in the last minute; a fresh link still works
hanaorigin-must-be-loopback-origin = `hanaOrigin` must be a loopback origin such as http://127.0.0.1:14500
this-is-not-whole-link = this is not a whole link of this gateway
this-link-is-over-ten = this link is over ten minutes old
this-link-has-been-used = this link has been used
get-another-with-dsh-gateway = { $cause }; get another with `dsh-gateway open` or `dsh-gateway pair`
this-request-comes-from-dsh = this request comes from dsh or a program that it started
this-request-comes-from-process = this request comes from a process that cannot be told from dsh's
which-gateway-never-serves = { $detail }, which the gateway never serves
token-of-gateway-json-is-accepted = the token of gateway.json is accepted only at a loopback address, without TLS; pair this device instead
bearer-token-is-wrong-it = the bearer token is wrong; it is `token` in gateway.json, in the data folder
hana-surface-session-is-accepted = Hana's surface session is accepted only at a loopback address; pair this device instead
not-logged-in-on-gateway = not logged in. On the gateway's machine, run `dsh-gateway open` for a login link, or `dsh-gateway pair` for another device. Programs send `Authorization: Bearer <token>`
this-login-is-for-processes = this login is for processes of the user who runs the gateway
another-site-page-may-not-use = another site's page may not use the gateway's cookie
request-needs-exactly-one-valid = a request needs exactly one valid Host
is-not-name-of-this-gateway = `{ $name }` is not a name of this gateway; add it with --public-url
page-at-may-not-call = a page at `{ $origin }` may not call the gateway; if that is its own address, add it with --public-url
this-device-was-revoked = this device was revoked

## guard

guard-off-names-it = `guard-off` names it
dsh-has-not-been-checked = dsh has not been checked yet
guard-did-not-load-in-this-dsh = the guard did not load in this dsh ({ $why })
has-run-code-inside-dsh = { $culprit } has run code inside dsh, where no guard holds; a restart ends that
dsh-answered-request-that-lacked = dsh answered a request that lacked the secret
this-dsh-has-no-hook = this dsh has no hook for its file tools
file-tools-cannot-read-secrets = file tools cannot read the secrets, but commands can: { $why }
this-system-does-not-tell = this system does not tell who holds a socket ({ $why })
dsh-answers-only-gateway = dsh answers only the gateway
dsh-own-processes-are-refused = dsh's own processes are refused
dsh-own-processes-are-refused-except = dsh's own processes are refused, except one whose parent has ended
agent-can-neither-read-credentials = the agent can neither read credentials nor change dsh's settings

## ledger

stop-gateway-and-copy-backup = Stop the gateway and copy a backup to ledger.sqlite in the data folder, deleting any ledger.sqlite-wal and -shm there. With no backup, start once with `dsh-gateway --new-ledger`: what dsh's own logs have is read again, but callers, devices and the spend of deleted sessions are gone
ledger-failed-check-free-space = the ledger failed: { $cause }. Check the free space and permissions of the data folder
ledger-has-format-from-newer = the ledger has format { $cause }, from a newer dsh-gateway; upgrade, or use another data folder
ledger-is-damaged = the ledger is damaged: { $cause }. { $remedy }
ledger-is-missing-although-this-data = the ledger is missing, although this data folder had one. { $remedy }
ledger-is-empty-as-copy = the ledger is empty, as a copy made without its -wal file can be. { $remedy }
ledger-is-closed-since-gateway = the ledger is closed, since the gateway is stopping

## lifecycle

only-rejection-takes-reason = only a rejection takes a `reason`
call-arguments-or-its-op = the call's arguments or its op are unknown, so it can be allowed only once
approval-takes-outcome-allowed-once = an approval takes `outcome`: `allowed-once`, `allowed-for-op` or `rejected`
question-takes-answers-id-selected = a question takes `answers`: [{"{"}id, selected, custom{"}"}]
give-exactly-one-answer-to-each = give exactly one answer to each of these questions: { $ids }
is-not-option-of-which = `{ $unknown }` is not an option of `{ $id }`, which has { $labels }; free text goes in `custom`
takes-one-option-not-several = `{ $id }` takes one option, not several
is-over-kib = is over { $kib } KiB
has-which-cannot-be-variable = has `{ $name }`, which cannot be a variable
cannot-set-which-dsh-or-its-sandbox = cannot set `{ $name }`, which dsh or its sandbox would obey
values-of-are-never-stored = the values of { $names } are never stored, and were lost in a restart; send the task again
op-has-cost-and-its-limit = the op has cost ¥{ $cost }, and its limit is ¥{ $limit }
delegated-ops-have-cost-today = delegated ops have cost ¥{ $spent } today (Beijing time), and `daily-budget` is ¥{ $budget }
replies-came-with-no-usable = { $unmetered_limit } replies came with no usable count of tokens, so the budget cannot be kept
op-used-model-with-no-price = the op used a model with no price, so its budget cannot be kept
timed-out-after-s = timed out after { $seconds } s
waiting-for-person-turn-in-its-session = , waiting for a person's turn in its session
op-cannot-be-observed-so-it = the op cannot be observed, so it is stopped: { $cause }
task-field-is-empty = `task` is empty
task-is-over-mib = `task` is over { $mib } MiB
maxcost-must-be-above-0 = `maxCost` must be above 0; leave it out for no limit
allow-takes-at-most-commands = `allow` takes at most { $max_allowed_commands } commands
is-in-seconds-from-0 = `{ $field }` is in seconds, from 0 to { $max_seconds }
caller-is-at-most-characters = `caller` is at most { $max_caller } characters, and `{ $web_caller }` is kept for dsh's own UI
unknown-valid-ones-are = unknown { $field } `{ $value }`; the valid ones are: { $valid }
timed-out-after-s-waiting = timed out after { $seconds } s, waiting for dsh: { $cause }
it-follows-which-did-not-finish = it follows { $id }, which did not finish: { $why }
turn-was-cancelled-in-dsh = the turn was cancelled in dsh
dsh-blocked-turn-its-session = dsh blocked the turn; its session may be archived
dsh-never-started-task = dsh never started the task
dsh-stopped-before-work-was-done = dsh stopped before the work was done

## model

key-is-empty = the key is empty
api-key-is-one-word = an API key is one word in ASCII, such as sk-…
tool = tool
folder-field = folder
arguments-unknown = arguments: unknown
arguments = arguments
stated-reason = stated reason
commands-that-failed = Commands that failed
approvals-that-expired = Approvals that expired
waits-for-to-end = waits for { $ahead } to end
waits-for-person-turn-which = waits for a person's turn ({ $ahead }), which counts against its timeout
waits-for-dsh = waits for dsh
not-allowed-not-run = not allowed, not run
exit-code = exit code
in-worktree-only = , in the worktree only
undone = , undone
changed-files = Changed files
binary = binary
and-more = … and { $more } more
incomplete = Incomplete
choose-another-address-with-listen = Choose another address with --listen or --tls-listen.
install-one-https-nodejs-org = Install one (https://nodejs.org, or `brew install node`, `winget install OpenJS.NodeJS.LTS`), or set DSH_NODE to one.
dsh-node-names-it-correct = DSH_NODE names it; correct or remove that variable.
if-npm-registry-is-slow = If npm's registry is slow or out of reach, as it often is in China, choose a mirror such as npmmirror with `npm config set registry <URL>` or the variable npm_config_registry; for a proxy set HTTPS_PROXY.
reinstall-it-or-pass-dsh = Reinstall it, or pass --dsh.
quit-it-or-attach-to-it = Quit it; or attach to it with `--upstream <the URL that it printed>`; or give the gateway a private home with `--dsh-home <an empty folder>`.
use-such-dsh-or-another = Use such a dsh, or another home with --dsh-home.
give-it-one-with-dsh = Give it one with `dsh-gateway key`.
replace-it-with-dsh-gateway = Replace it with `dsh-gateway key`, or correct DEEPSEEK_API_KEY and restart.
is-not-amount-of-cny = `{ $text }` is not an amount of CNY from 0 to 900000000
dsh-passed-its-rehearsal-on-this-machine = dsh { $release } passed its rehearsal on this machine
dsh-failed-rehearsal-step = dsh { $release } failed the rehearsal's step `{ $name }`: { $headline }
is-not-layer-port-gate = `{ $word }` is not a layer: port, gate or secrets

## notify

will-retry = will retry
giving-up = giving up
cannot-notify = cannot notify { $target }, { $outlook }: { $error }
dsh-needs-approval = dsh needs approval
dsh-has-question = dsh has a question
dsh-request-was-allowed = dsh's request was allowed
dsh-request-was-rejected = dsh's request was rejected
dsh-question-was-answered = dsh's question was answered
dsh-request-was-withdrawn = dsh's request was withdrawn
open-it-on-paired-device = Open it on a paired device.
unpriced = unpriced
task = task
cut-short-link-has-all =
    …
    (cut short; the link has all of it)
dsh-answer-was-cut-short = dsh's answer was cut short
dsh-finished = dsh finished
dsh-task-was-cancelled = dsh's task was cancelled
dsh-ran-out-of-time = dsh ran out of time
dsh-reached-its-budget = dsh reached its budget
dsh-was-blocked = dsh was blocked
dsh-was-interrupted = dsh was interrupted
dsh-failed = dsh failed
dsh-gateway-test = dsh-gateway test
notices-get-through = Notices get through.
check-its-url-and-secret = Check its `url` and `secret` in config.toml, and HTTPS_PROXY.
notifier-is-set-twice = the notifier { $target } is set twice
no-signing-key = no signing key
cannot-set-up-tls = cannot set up TLS
is-damaged = { $path } is damaged
open = Open
allow-once = Allow once
reject = Reject
url-has-no-topic = the url has no topic
url-has-no-device-key = the url has no device key
something-that-is-not-json = something that is not JSON

## observer

no-reply-in-s-it = no reply in { $seconds } s; it may be frozen
dsh-wants-its-login-token = dsh wants its login token. Copy the whole line that `dsh web` printed when it last started, `http://127.0.0.1:PORT/?token=…`, and start the gateway with --upstream "<that URL>" (keep the quotes). The token changes whenever dsh restarts
dsh-is-proxied-but-not-observed = dsh is proxied but not observed, so there is no ledger and no notices: { $cause }
history-of-session-cannot-be-read = the history of the session { $id } cannot be read: { $why }

## ops

is-not-file-name = `{ $name }` is not a file's name
is-not-base64 = `{ $name }` is not base64: { $error }
at-most-files-of-mib = at most { $max_files } files, of { $mib } MiB together
cannot-save = cannot save `{ $name }`: { $error }
cannot-read-attachment = cannot read { $file }: { $error }
there-is-no-approval = there is no approval `{ $id }`
answer-was-sent-but-dsh = the answer was sent, but dsh's log does not show it yet; look at the approval again
already-decided-as = this was already decided: { $outcome }{ $by }
env-cannot-be-set = `env` cannot be set: { $why }
attached-dsh-has-no-way = an attached dsh has no way to give one op variables of its own
preset-minimal-shares-one-shell = the preset `minimal` shares one shell among all ops of a session
this-dsh-has-no-hook-for = this dsh has no hook for it
session-log-cannot-be-read = the session's log cannot be read
this-idempotency-key-was-used = this Idempotency-Key was used for a different request
no-budget-can-be-kept-for = no budget can be kept for `{ $model }` of `{ $provider }`, which has no price; add a [[price]] to config.toml
there-is-no-op = there is no op `{ $id }`
begins-several-ops-ids = `{ $id }` begins several ops' ids: { $fitting }
session-cannot-be-set-back = the session { $session_id } cannot be set back to { $mode }: { $error }
this-op-ran-in-new = This op ran in a new session, without the folder's earlier conversation: { $why }
sessionid-resumes-session-and-session = `sessionId` resumes a session and `session: new` makes one; give one of them
give-cwd-or-sessionid-to-resume = give `cwd`, or a `sessionId` to resume
worktree-needs-cwd-and-no-sessionid = `worktree` needs `cwd` and no `sessionId`; to go on in a worktree, give only its op's `sessionId`
dsh-has-no-session-that-takes = dsh has no session `{ $session_id }` that takes prompts
session-has-preset-which-cannot = the session has the preset `{ $own }`, which cannot change; start a new session for `{ $wanted }`
session-is-archived-use-another = the session `{ $session_id }` is archived; use another
folder-is-unusable = the folder `{ $cwd }` { $why }
is-not-absolute-path-on-gateway = is not an absolute path on the gateway's machine
does-not-exist-or-cannot = does not exist or cannot be opened: { $error }
is-file = is a file
has-real-path-that-is-not-unicode = has a real path that is not Unicode
dsh-has-no-api-key-dsh = dsh has no API key. dsh said: { $why }
cannot-make = cannot make { $folder }: { $error }
cwd-is-in-worktree-already = `cwd` is in a worktree already
cannot-make-worktree = cannot make a worktree: { $error }
no-snapshot-could-be-taken = no snapshot could be taken: { $why }
files-over-64-mib-or-unreadable = files over 64 MiB or unreadable are left out: { $names }
changes-by-at-same-time = changes by { $rivals } at the same time may be included
what-others-changed-while-dsh = what others changed while dsh was away is included
text-is-empty = `text` is empty
op-has-ended-or-is-stopping = the op has ended or is stopping; send a new task to its session
op-is-still-running-wait = the op is still running; wait for its end, or cancel it
only-delegated-op-that-was-sent = only a delegated op that was sent and may write has its changes recorded
is-working-on-those-files = { $id } is working on those files; wait for its end, or cancel it
its-worktree-is-kept = Its worktree is kept
work-that-still-runs = work that still runs
for-what-is-only-there = { $kept }, for what is only there: { $obstacles }
op-snapshots-are-gone-they = the op's snapshots are gone; they are kept for 30 days
nothing-was-changed-since-these = nothing was changed, since these have changed meanwhile: { $paths }

## pages

waiting-for-dsh = Waiting for dsh
this-page-recovers-by-itself = This page recovers by itself when dsh is ready.
this-link-no-longer-works = This link no longer works
not-allowed = Not allowed
something-went-wrong = Something went wrong
console-has-no-such-file = the console has no such file

## platform

unexpected-reply-about-socket = an unexpected reply about a socket
it-does-not-show-even = it does not show even the gateway's own

## proxy

no-progress-for = no progress for { $limit }
dsh-did-not-send-whole = dsh did not send the whole file: { $error }
only-websocket-upgrades-are-relayed = only WebSocket upgrades are relayed
websocket-request-arrived-without-its-upgrade = a WebSocket request arrived without its Upgrade header. A front proxy has most likely dropped it; in nginx, set `proxy_http_version 1.1` and pass the Upgrade and Connection headers
request-names-no-path = the request names no path
there-is-no-such-picture = there is no such picture
dsh-switched-protocols-unasked = dsh switched protocols unasked
dsh-did-not-answer-within = dsh did not answer within { $seconds } s
dsh-does-not-answer-at = dsh does not answer at { $authority }: { $error }
request-body-stalled-was-cut = the request's body stalled, was cut short or was malformed
dsh-dropped-request-which-was-not-sent = dsh dropped the request, which was not sent again: { $error }

## rehearsal

answers = { $path } answers { $status }
dsh-asks-for-decision-where = dsh asks for a decision where none was due
op-failed = the op failed: { $error }
op-ended-without-asking-for-decision = the op ended without asking for a decision
connection-to-dsh-was-lost = the connection to dsh was lost
guard-did-not-load = the guard did not load
dsh-port-answers-without-secret = dsh's port answers without the secret
agent-read-gateway-token = the agent read the gateway's token
op-variable-did-not-reach = the op's variable did not reach its command
gateway-served-command-of-dsh = the gateway served a command of dsh's
rehearsing-gateway-did-not-start = the rehearsing gateway did not start
dsh-does-not-boot = dsh does not boot: { $error }
it-did-not-finish-in-s = it did not finish in { $seconds } s
not-tried-since-failed = not tried, since `{ $last }` failed
cannot-remove = cannot remove { $path }
dsh-boots-and-has-every = dsh boots, and has every call that is needed
page-is-served-and-rewritten = the page is served and rewritten
prompt-is-answered = a prompt is answered
tool-runs = a tool runs
approval-shows-its-arguments-and-is-allowed = an approval shows its arguments, and is allowed and rejected
question-is-answered = a question is answered
subagent-usage-goes-to-its-op = a subagent's usage goes to its op
cancelling-stops-work = cancelling stops the work
history-makes-up-for-lost = history makes up for a lost connection
agent-reaches-neither-dsh-port = the agent reaches neither dsh's port, the gateway nor its token
ledger-equals-model-bill = the ledger equals the model's bill
page-came-without-gateway-script = the page came without the gateway's script
page-names-no-script-of-dsh = the page names no script of dsh's
is-not-script = { $path } is not a script
file-was-not-written-dsh = the file was not written; dsh told the model { $heard }
op-does-not-show-one = the op does not show the one call and its result
approval-shows-in-place-of = the approval shows { $args } in place of { $arguments }
allowed-command-did-not-run = the allowed command did not run
rejected-command-ran = the rejected command ran
answer-was-but-dsh-told = the answer was `{ $chosen }`, but dsh told the model { $heard }
no-subagent-ran-dsh-told = no subagent ran; dsh told the model { $heard }
op-subagents = the op's subagents
dsh-goes-on-working-after = dsh goes on working after the cancel
op-did-not-end-as-cancelled = the op did not end as cancelled
op-one-request-is-counted = the op's one request is counted { $requests } times
ledger = the ledger
model-said-but-op-has = the model said `{ $expected }`, but the op has `{ $answer }`
requests-cache-misses-cache-hits = requests, cache misses, cache hits and output are { $billed } on the bill, but { $counted } in { $who }

## search

query-is-1-to-characters = a query is 1 to { $max_query } characters

## server

no-gateway-has-run-on-yet = no gateway has run on { $path } yet
cannot-listen-on = cannot listen on { $address }: { $error }.
body-is-framed-by-content = a body is framed by Content-Length or by `chunked` alone
gateway-opens-no-tunnels = the gateway opens no tunnels

## status

gateway-crashed-and-is-started = the gateway's { $task } crashed, and is started again: { $detail }
dsh-is-starting = dsh is starting

## supervisor

gateway-data-folder-is-inside = the gateway's data folder is inside dsh's home
cannot-find-gateway-own-executable = cannot find the gateway's own executable
cannot-start-keeper-process = cannot start a keeper process
dsh-that-this-data-folder = the dsh that this data folder uses, { $path }, is gone.
another-dsh-process-is-using = another dsh (process { $pid }) is using { $home }, and two processes damage a home.
was-written-by-newer-dsh = { $home } was written by a newer dsh, and dsh { $release } would fail on it or damage it. It needs dsh { $needed } or later.
is-damaged-delete-it-to-choose = { $file } is damaged; delete it to choose again
npm-registry-does-not-answer = npm's registry does not answer
npm-finds-no-dsh = npm finds no dsh { $version_or_tag }: { $complaint }
cannot-install-dsh = cannot install dsh { $release }: { $error }.
installing-dsh-from-npm = installing dsh { $release } from npm
installed-dsh-does-not-run = the installed dsh { $release } does not run
npm-installed-dsh-not = npm installed dsh { $found }, not { $release }
npm-did-not-finish-in-minutes = npm did not finish in { $minutes } minutes
resolving-packages = resolving packages
packages-fetched = { $packages } packages fetched
installing-dsh-stage = installing dsh { $release } from npm: { $stage }
request-to-registry-failed-with = a request to the registry failed with { $code }
came-without-npm-install-npm = { $path } came without npm; install npm
no-program-to-run = no program to run
cannot-run = cannot run { $program }
there-is-no-free-port = there is no free port on loopback for dsh
cannot-write-overlay-for-dsh = cannot write the overlay for dsh
dsh-printed-unusable-address = dsh printed an unusable address
this-gateway-cannot-observe-it = this gateway cannot observe it: { $why }
dsh-ended-by-itself =
    dsh ended by itself
    { $output }
dsh-ended-with = dsh ended with { $error }
npm-latest-to-be-installed = npm's latest, to be installed at the next start, with the home { $home }
in-data-folder = in the data folder
to-be-installed-at-next = to be installed at the next start
with-home = { $release } { $place }, with the home { $home }
trying-again-in-s =
    { $cause }
    Trying again in { $seconds } s.
starting-dsh-on = starting dsh { $release } on { $home }
dsh-is-not-running = dsh is not running
undoing-upgrade-of-dsh-that-was-cut = undoing an upgrade of dsh that was cut short
using-dsh-since-npm-latest = using dsh { $locked }, since npm's latest will not do: { $why }
cannot-write-to = cannot write to { $home }
it-needs-node = It needs Node { $needed }.
cannot-use-node = cannot use { $named }: { $error }.
there-is-no-node-which = there is no Node { $needed }, which this dsh needs.
installing-private-node-with = installing a private Node { $major } with { $conda }
too-many-private-nodes-delete = too many private Nodes; delete the data folder's node*
could-not-install-node = { $conda } could not install Node { $needed }: { $error }
conda-forge-newest-node-will = conda-forge's newest Node will not do
node-is-too-old = Node { $version } is too old for this dsh, which needs { $needed }
node-is-of-wrong-line = Node { $version } is the wrong line for this dsh, which needs { $needed }
hangs = { $name } hangs
printed-no-version = { $name } printed no version ({ $status }). { $complaint }
or-later = { $lowest } or later
or-later-in-major = { $lowest } or a later { $major }
there-is-no-dsh-at = there is no dsh at { $name }
dsh-does-not-run = dsh does not run. { $needed }
move-to-dsh-failed-and-old = the move to dsh { $wanted } failed, and the old dsh stays: { $error }
moving-to-dsh = moving to dsh { $release }
cannot-back-up-dsh-home = cannot back up dsh's home
it-does-not-boot-on-real = it does not boot on the real home, which was put back as it was
cannot-put-dsh-home-back = cannot put dsh's home back from { $path }, which is whole. Free some space
dsh-takes-over-when-no-session = dsh { $release } takes over when no session is running
rehearsal-of-dsh-could-not-be-held = the rehearsal of dsh { $release } could not be held: { $output }
rehearsing-dsh-on-scratch-home = rehearsing dsh { $release } on a scratch home
it-fails-rehearsal-step = it fails the rehearsal's step `{ $name }`: { $detail }
looking-up-latest-dsh-on-npm = looking up the latest dsh on npm

## text

text-is-not-utf-8 = the text is not UTF-8; save it as UTF-8

## tls

domain-must-lead-to-this-machine = The domain must lead to this machine, and its port 443 to `tls-listen`.
authority-is-too-slow = the authority is too slow
cannot-get-certificate-for = cannot get a certificate for { $domain }: { $error }
authority-refused = the authority refused
order-has-no-authorization = the order has no authorization
authority-offers-no-tls-alpn = the authority offers no tls-alpn-01 challenge
is-damaged-delete-it = { $account_file } is damaged; delete it
is-damaged-delete-it-and-next = { $file } is damaged. Delete it, and the next start makes a new authority, which each device must trust again
it-has-no-name-constraints = it has no name constraints
has-no-pem-certificate = { $chain_file } has no PEM certificate
has-no-unencrypted-pem-private = { $key_file } has no unencrypted PEM private key
is-not-usable-key-for = { $key_file } is not a usable key for { $chain_file }
names-no-host-it-has-no-subjectaltname = { $chain_file } names no host (it has no subjectAltName), so no browser accepts it
cannot-use-certificate = cannot use { $chain }
is-damaged-delete-it-and-next-start = { $file } is damaged. Delete it, and the next start makes a new certificate
certificate-is-not-one-that-pairing = the certificate is not the one that the pairing link named

## tunnel

run-tunnel-command-by-hand = Run the tunnel's command by hand, to see what it needs.
tunnel-ended-and-is-started = the tunnel ended, and is started again: { $ending }
tunnel-has-printed-no-https-address = the tunnel has printed no https address

## The login page, as HTML

login-logging-in = Logging in…
login-please-log-in = Please log in
login-this-link-has-been = This link has been used
login-each-link-works-once = Each link works once. A home-screen app needs a link of its own.
login-this-link-has-expired = This link has expired
login-link-works-for-ten = A link works for ten minutes.
login-this-is-not-link = This is not a link of this gateway
login-part-of-it-may = Part of it may be missing.
login-cannot-reach-your-computer = Cannot reach your computer
login-check-that-it-is = Check that it is on, and that this device is on the same network. You can use the same link again.
login-try-again = Try again
login-on-your-computer-run = On your computer, run <code>dsh-gateway pair</code>. Scan its code, or paste its link here. On the computer itself, use <code>dsh-gateway open</code>.
login-paste-link = Paste the link
login-log-in = Log in
login-one-more-step-trust = One more step: trust your computer
login-you-are-logged-in = You are logged in. Install this certificate once, and the warnings stop. An iPhone needs it to show answers. It is good only for your computer's name and for private addresses.
login-download-certificate = Download the certificate
login-download-it-in-safari = Download it in Safari. In Settings, tap Profile Downloaded, then Install. Then turn it on under General → About → Certificate Trust Settings.
login-in-settings-search-for = In Settings, search for “CA certificate”, and choose the downloaded file.
login-open-file-put-it = Open the file. Put it in Trusted Root Certification Authorities, or set it to Always Trust in Keychain Access.
login-install-it-only-if = Install it only if its SHA-256 is the one that your computer printed:
login-continue-to-dsh = Continue to dsh

## Grades, and mistakes on the command line

grade-ok = ok
grade-warning = warning
grade-failed = failed
usage-unknown-word = there is no command or option `{ $given }`
usage-missing = { $argument } is missing
usage-bad-value = { $argument } cannot be `{ $given }`. { $why }
usage-conflict = { $argument } does not go with { $other }
usage-see-help = See --help.

## Single words

layer-is-active = { $name } is active: { $detail }
layer-is-not-active = { $name } is not active: { $detail }
stop-the-gateway = Stop the gateway?
total = total
decided-by = {" "}by { $by }
