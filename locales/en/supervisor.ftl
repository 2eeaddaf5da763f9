dsh-timed-out = dsh did not answer within { $seconds } s
backup-data-folder-in-home = the gateway's data folder is inside dsh's home
own-executable-unknown = cannot find the gateway's own executable
keeper-spawn-failed = cannot start a keeper process
remembered-dsh-missing = the dsh that this data folder uses, { $path }, is gone.
home-in-use = another dsh (process { $pid }) is using { $home }, and two processes damage a home.
home-too-new = { $home } was written by a newer dsh, and dsh { $release } would fail on it or damage it. It needs dsh { $needed } or later.
dsh-choice-file-damaged = { $file } is damaged; delete it to choose again
npm-registry-timed-out = npm's registry does not answer
npm-release-unknown = npm finds no dsh { $version_or_tag }: { $complaint }
install-failed = cannot install dsh { $release }: { $error }.
install-started = installing dsh { $release } from npm
install-result-broken = the installed dsh { $release } does not run
install-wrong-release = npm installed dsh { $found }, not { $release }
install-timed-out = npm did not finish in { $minutes } { $minutes ->
        [one] minute
       *[other] minutes
    }
install-resolving = resolving packages
install-packages-fetched = { $packages } { $packages ->
        [one] package
       *[other] packages
    } fetched
install-progress = installing dsh { $release } from npm: { $stage }
npm-request-failed = a request to the registry failed with { $code }
npm-missing = { $path } came without npm; install npm
keeper-program-missing = no program to run
program-spawn-failed = cannot run { $program }
dsh-port-unavailable = there is no free port on loopback for dsh
overlay-write-failed = cannot write the overlay for dsh
dsh-address-unusable = dsh printed an unusable address
dsh-unobservable = this gateway cannot observe it: { $why }
dsh-exited =
    dsh ended by itself
    { $output }
dsh-exited-with-error = dsh ended with { $error }
plan-latest-release = npm's latest, to be installed at the next start, with the home { $home }
plan-release-installed = in the data folder
plan-release-not-installed = to be installed at the next start
plan-description = { $release } { $place }, with the home { $home }
dsh-restart-pending =
    { $cause }
    Trying again in { $seconds } s.
dsh-launching = starting dsh { $release } on { $home }
dsh-not-running = dsh is not running
upgrade-rolling-back = undoing an upgrade of dsh that was cut short
latest-release-passed-over = using dsh { $release }, since npm's latest will not do: { $why }
home-not-writable = cannot write to { $home }
node-required = It needs Node { $needed }.
node-unusable = cannot use { $named }: { $error }.
node-missing = there is no Node { $needed }, which this dsh needs.
node-installing = installing a private Node { $major } with { $conda }
node-folders-exhausted = too many private Nodes; delete the data folder's node*
node-install-failed = { $conda } could not install Node { $needed }: { $error }
node-installed-unfit = conda-forge's newest Node will not do
node-too-old = Node { $version } is too old for this dsh, which needs { $needed }
node-wrong-line = Node { $version } is the wrong line for this dsh, which needs { $needed }
version-check-timed-out = { $name } hangs
version-check-failed = { $name } printed no version ({ $status }). { $complaint }
node-range-open = { $lowest } or later
node-range-in-major = { $lowest } or a later { $major }
dsh-program-missing = there is no dsh at { $name }
dsh-program-broken = dsh does not run. { $needed }
upgrade-failed = the move to dsh { $wanted } failed, and the old dsh stays: { $error }
upgrade-switching = moving to dsh { $release }
upgrade-backup-failed = cannot back up dsh's home
upgrade-boot-failed = it does not boot on the real home, which was put back as it was
upgrade-restore-failed = cannot put dsh's home back from { $path }, which is whole. Free some space
upgrade-waiting-for-idle = dsh { $release } takes over when no session is running
vetting-not-held = the rehearsal of dsh { $release } could not be held: { $output }
vetting-started = rehearsing dsh { $release } on a scratch home
vetting-step-failed = it fails the rehearsal's step `{ $name }`: { $detail }
release-lookup-started = looking up the latest dsh on npm
release-failed-to-install-lately = it could not be installed or rehearsed at a recent try
boot-failure-with-advice =
    { $failure }
    { $advice }
remedy-debug-tunnel = Run the tunnel's command by hand, to see what it needs.
tunnel-restarting = the tunnel ended, and is started again: { $ending }
tunnel-address-missing = the tunnel has printed no https address
