search-query-length = 查询的长度是 1 到 { $max_query } 个字符
