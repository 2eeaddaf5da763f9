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
removed-text-of-ops-from-ledger = Removed the text of { $ops } { $ops ->
        [one] op from the ledger, and kept its
       *[other] ops from the ledger, and kept their
    } spend. dsh's own log, forks of the session and backups are not touched.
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
requests-input-tokens-cache-hits = { $requests } { $requests ->
        [one] request
       *[other] requests
    } · input { $input } tokens, cache hits { $hits } ({ $rate }) · output { $output }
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
requests-at-peak-rest-off = { $peak } { $peak ->
        [one] request
       *[other] requests
    } at peak, the rest off-peak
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
    Left out of the cost: { $unpriced_requests } { $unpriced_requests ->
        [one] request
       *[other] requests
    } with no known price, and { $unmetered_requests } for which dsh reported no usage.
provider-names-no-balance = The provider names no balance.
there-are-more-page =
    {""}
    There are more: --page { $page }
no-session-matches = No session matches.
imported-ops-were-already-there = Imported { $imported } { $imported ->
        [one] op
       *[other] ops
    }; { $already_present } { $already_present ->
        [one] was
       *[other] were
    } already there; { $count } could not be read.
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
