// Runs other programs: the compiler, and Halide's side of a comparison.
#pragma once

#include "workloads.hpp"

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <string>
#include <utility>
#include <vector>

extern char** environ;

namespace bench {

/// A child whose standard input and output lead to its parent.
class Process {
public:
  explicit Process(std::vector<std::string> command) : name_(command.front()) {
    std::vector<char*> words(command.size() + 1);
    for (std::size_t i = 0; i < command.size(); ++i) words[i] = command[i].data();

    // A socket pair is a pipe both ways, and writing to a dead child can fail without a signal.
    std::array<int, 2> ends{};
    require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0, "cannot make a pipe");
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    const int error = posix_spawnp(&id_, words[0], &actions, nullptr, words.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (error) close(ends[0]);
    require(!error, "cannot run " + name_);
    pipe_ = ends[0];
  }
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process() {
    if (pipe_ >= 0) succeeded();
  }

  /// Sends a byte, and waits for the number that the child answers with.
  double ask() const {
    double answer = 0;
    const bool answered = send(pipe_, "?", 1, MSG_NOSIGNAL) == 1 &&
                          recv(pipe_, &answer, sizeof answer, MSG_WAITALL) == static_cast<ssize_t>(sizeof answer);
    require(answered, name_ + " did not answer");
    return answer;
  }

  void finish() { require(succeeded(), name_ + " failed"); }

private:
  bool succeeded() {
    close(std::exchange(pipe_, -1));
    int status = 0;
    return waitpid(id_, &status, 0) == id_ && status == 0;
  }

  std::string name_;
  pid_t id_ = 0;
  int pipe_ = -1;
};

} // namespace bench
