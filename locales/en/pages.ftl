waiting-for-dsh = Waiting for dsh
this-page-recovers-by-itself = This page recovers by itself when dsh is ready.
this-link-no-longer-works = This link no longer works
not-allowed = Not allowed
something-went-wrong = Something went wrong
console-has-no-such-file = the console has no such file
