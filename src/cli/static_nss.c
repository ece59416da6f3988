// To look up a user or a host, a static glibc loads the modules that /etc/nsswitch.conf names. They
// were built for the host's glibc and can crash in ours, so we keep to the built-in sources.
#ifdef PYRO_STATIC
#include <nss.h>

__attribute__((constructor)) static void use_built_in_name_sources(void)
{
    __nss_configure_lookup("passwd", "files");
    __nss_configure_lookup("group", "files");
    __nss_configure_lookup("initgroups", "files");
    __nss_configure_lookup("services", "files");
    __nss_configure_lookup("hosts", "files dns");
}
#endif
