/* Stands in for PowerShell, which runs nothing under Wine: has cmd run its last argument. */
#include <stdlib.h>

int main(int count, char **arguments) {
    return system(arguments[count - 1]);
}
