// Preloaded into the emulated Python, to work around two faults of qemu-user 7.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

// Children start as native programs, which cannot load this library.
__attribute__((constructor)) static void keep_from_children(void) { unsetenv("LD_PRELOAD"); }

// qemu does not know IP_MULTICAST_IF, and Fast DDS sends no UDP at all once that option fails.
// Localhost discovery uses no multicast, so the option can succeed without effect.
int setsockopt(int socket, int level, int option, const void *value, socklen_t size) {
  if (level == IPPROTO_IP && option == IP_MULTICAST_IF) return 0;
  return syscall(SYS_setsockopt, socket, level, option, value, size);
}

static void *end_at_once(void *argument) { return argument; }

// A fork of a process with threads aborts qemu when it starts a thread of its own. Importing rclpy
// starts two, in which LTTng waits for a tracing daemon. The tests fork, so those two end at once.
int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                   void *argument) {
  __typeof__(pthread_create) *create = dlsym(RTLD_NEXT, "pthread_create");
  Dl_info caller;
  if (dladdr(run, &caller) && strstr(caller.dli_fname, "liblttng"))
    return create(thread, NULL, end_at_once, NULL);
  return create(thread, attributes, run, argument);
}
