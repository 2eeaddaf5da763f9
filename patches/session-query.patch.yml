# dsh ships with session search off. This index lives in memory and is built at the first search,
# so it costs nothing until used and leaves no file in the user's dsh home.
- id: session-query-sqlite
  config:
    path: ":memory:"
    openAt: first-search
