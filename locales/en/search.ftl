search-query-length = a query is 1 to { $max_query } characters
