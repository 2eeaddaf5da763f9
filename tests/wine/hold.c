/* hold SHARING PATH: keeps a file or folder open until standard input ends. SHARING has the letters
   of what others may still do: r to read, w to write, d to delete or rename. */
#include <stdio.h>
#include <wchar.h>
#include <windows.h>

int wmain(int count, wchar_t **arguments) {
    if (count != 3) return 2;
    DWORD sharing = 0;
    if (wcschr(arguments[1], L'r')) sharing |= FILE_SHARE_READ;
    if (wcschr(arguments[1], L'w')) sharing |= FILE_SHARE_WRITE;
    if (wcschr(arguments[1], L'd')) sharing |= FILE_SHARE_DELETE;
    HANDLE file = CreateFileW(arguments[2], GENERIC_READ, sharing, NULL, OPEN_EXISTING,
                              FILE_FLAG_BACKUP_SEMANTICS, NULL);
    if (file == INVALID_HANDLE_VALUE) return 1;
    puts("held");
    fflush(stdout);
    while (getchar() != EOF) {}
    return 0;
}
