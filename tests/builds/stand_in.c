// A compiler that does what its first argument says, so that tests can see what a job may do.
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

int main(int argc, char** argv) {
  const char* action = argc > 1 ? argv[1] : "";
  const char* path = argc > 2 ? argv[2] : "";
  struct stat status;
  int result = 0;
  if (strcmp(action, "read") == 0) result = open(path, O_RDONLY);
  if (strcmp(action, "stat") == 0) result = stat(path, &status);
  if (strcmp(action, "write") == 0)
    result = (int)write(open(path, O_WRONLY | O_CREAT | O_TRUNC, 0666), "new", 3);
  if (strcmp(action, "append") == 0) result = open(path, O_WRONLY | O_APPEND);
  if (strcmp(action, "remove") == 0) result = unlink(path);
  if (strcmp(action, "socket") == 0) result = socket(AF_UNIX, SOCK_STREAM, 0);
  if (strcmp(action, "fork") == 0) result = fork();
  if (strcmp(action, "run") == 0) result = execl(argv[0], argv[0], (char*)NULL);
  if (strcmp(action, "signal") == 0) result = kill(getppid(), 0);
  if (strcmp(action, "crash") == 0) result = raise(SIGSEGV);
  if (strcmp(action, "fail") == 0) return fprintf(stderr, "error: %s\n", path) > 0;
  if (strcmp(action, "hang") == 0) sleep(200);
  puts(result < 0 ? "refused" : "done");
  return 0;
}
