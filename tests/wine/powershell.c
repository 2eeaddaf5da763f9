/* Stands in for PowerShell, which runs nothing under Wine. It has cmd run each statement of its
   last argument, and translates only `& 'program'` and `$env:NAME`. */
#include <stdlib.h>
#include <wchar.h>
#include <wctype.h>

#define MAX_COMMAND_LINE 32768

static int run(const wchar_t *statement) {
    static wchar_t line[MAX_COMMAND_LINE];
    wchar_t *end = line;
    statement += wcsspn(statement, L" &");
    /* cmd takes off one pair of quotes. */
    *end++ = L'"';
    while (*statement) {
        if (wcsncmp(statement, L"$env:", 5) == 0) {
            *end++ = L'%';
            for (statement += 5; iswalnum(*statement) || *statement == L'_';) *end++ = *statement++;
            *end++ = L'%';
        } else {
            *end++ = *statement == L'\'' ? L'"' : *statement;
            statement++;
        }
    }
    wcscpy(end, L"\"");
    return _wsystem(line);
}

int wmain(int count, wchar_t **arguments) {
    int status = 0;
    wchar_t *rest;
    wchar_t *statement = wcstok_s(arguments[count - 1], L";", &rest);
    for (; statement; statement = wcstok_s(NULL, L";", &rest)) {
        /* dsh sets the encoding before every command. */
        if (!wcsstr(statement, L"OutputEncoding")) status = run(statement);
    }
    return status;
}
