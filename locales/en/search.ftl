query-is-1-to-characters = a query is 1 to { $max_query } characters
