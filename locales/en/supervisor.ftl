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
npm-did-not-finish-in-minutes = npm did not finish in { $minutes } { $minutes ->
        [one] minute
       *[other] minutes
    }
resolving-packages = resolving packages
packages-fetched = { $packages } { $packages ->
        [one] package
       *[other] packages
    } fetched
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
using-dsh-since-npm-latest = using dsh { $release }, since npm's latest will not do: { $why }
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
release-failed-to-install-lately = it could not be installed or rehearsed at a recent try
boot-failure-with-advice =
    { $failure }
    { $advice }
