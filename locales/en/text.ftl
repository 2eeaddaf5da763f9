text-is-not-utf-8 = the text is not UTF-8; save it as UTF-8
