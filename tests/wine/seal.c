/* seal PID: takes away everybody's right to open a process, as a service's is out of a user's
   reach. Succeeds only if the process then cannot be opened. */
#include <stdlib.h>
#include <windows.h>

int wmain(int count, wchar_t **arguments) {
    DWORD pid = wcstoul(arguments[count - 1], NULL, 10);
    ACL nobody;
    SECURITY_DESCRIPTOR security;
    InitializeAcl(&nobody, sizeof nobody, ACL_REVISION);
    InitializeSecurityDescriptor(&security, SECURITY_DESCRIPTOR_REVISION);
    SetSecurityDescriptorDacl(&security, TRUE, &nobody, FALSE);
    HANDLE process = OpenProcess(WRITE_DAC, FALSE, pid);
    if (!SetKernelObjectSecurity(process, DACL_SECURITY_INFORMATION, &security)) return 1;
    return OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, FALSE, pid) == NULL ? 0 : 2;
}
