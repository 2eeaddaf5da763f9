text-is-not-utf-8 = 文本不是 UTF-8；请另存为 UTF-8
