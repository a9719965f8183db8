// qemu-user 7 does not know IP_MULTICAST_IF, and Fast DDS sends no UDP at all once that option
// fails. Localhost discovery uses no multicast, so the option can succeed without effect.
#include <netinet/in.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

// Children start as native programs, which cannot load this library.
__attribute__((constructor)) static void keep_from_children(void) { unsetenv("LD_PRELOAD"); }

int setsockopt(int socket, int level, int option, const void *value, socklen_t size) {
  if (level == IPPROTO_IP && option == IP_MULTICAST_IF) return 0;
  return syscall(SYS_setsockopt, socket, level, option, value, size);
}
