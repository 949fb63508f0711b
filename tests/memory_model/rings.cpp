// Rings and the inbox: their data, their room, and either side's sleep.

#include <array>

#include "tests/memory_model/claims.hpp"
#include "transport/shm/inbox.hpp"
#include "transport/shm/ring.hpp"

namespace herald::test {
namespace {

namespace shm = transport::shm;

/// Too large to make anew for each execution, and only its flags and marks have to be cleared.
shm::ring& cleared_ring() {
  static shm::ring memory;
  for (shm::cell& each : memory.cells) each.mark = 0;
  for (auto& each : memory.read) each = 0;
  memory.reader_asleep = shm::reader_state::awake;
  memory.writer_asleep = false;
  return memory;
}

/// Thread 0 writes, and thread 1 reads.
struct ring_ends : model::scenario {
  bool write(std::size_t bytes) {
    static const std::array<std::byte, 4 << 10> payload{};
    return writer.write({}, memory::buffer::of(payload.data(), bytes), 0, transport::urgency{})
        .done;
  }

  template <class Take>
  void read(Take take) {
    reader.read([&](const transport::frame_header& /*header*/, auto /*payload*/) {
      take();
      return true;
    });
  }

  shm::ring& memory = cleared_ring();
  shm::block_pool blocks;
  shm::ring_writer writer{memory, shm::narrow_ring_bytes, blocks};
  shm::ring_reader reader{memory, shm::narrow_ring_bytes, blocks};
};

/// The arena is full, and reading one more frame will return a batch of room.
struct frames_and_room : ring_ends {
  static constexpr std::size_t bytes = 4 << 10;
  static constexpr unsigned capacity = shm::narrow_bytes / bytes;
  static constexpr unsigned batch = capacity / 4;

  frames_and_room() {
    for (unsigned each = 0; each < capacity; ++each) write(bytes);
    for (unsigned each = 0; each + 1 < batch; ++each) read([] {});
  }
};

struct delivery : ring_ends {
  void run(unsigned thread) override {
    for (int& each : payloads) {
      if (thread == 0) {
        model::note_write(&each);
        write(8);
      } else if (thread == 1) {
        const auto take = [&](auto frames) {
          model::note_read(&each);
          return !frames.empty();
        };
        if (&each == payloads.data()) {
          while (reader.read_burst(1, take) == 0) model::yield();
        } else {
          while (!reader.has_frame()) model::yield();
          read([&] { model::note_read(&each); });
        }
      }
    }
  }

  std::array<int, 2> payloads{};
};

struct reuse : frames_and_room {
  void run(unsigned thread) override {
    if (thread == 0) {
      while (!write(bytes)) model::yield();
      model::note_write(&place);
    } else if (thread == 1) {
      read([&] { model::note_read(&place); });
      reader.return_room();
    }
  }

  int place = 0;
};

struct sleeping_writer : frames_and_room {
  void run(unsigned thread) override {
    if (thread == 0) {
      writer.sleep();
      memory::fence();
      sleeps = !write(bytes);
    } else if (thread == 1) {
      read([] {});
      wakes = reader.return_room();
    }
  }

  void check_end() override { model::require(wakes || !sleeps, "a wake-up is lost"); }

  bool wakes = false;
  bool sleeps = false;
};

struct sleeping_reader : ring_ends {
  void run(unsigned thread) override {
    if (thread == 0) {
      write(8);
      wakes = writer.take_reader_state() == shm::reader_state::asleep;
    } else if (thread == 1) {
      reader.sleep(transport::audience::runtime);
      memory::fence();
      sleeps = !reader.has_frame();
    }
  }

  void check_end() override { model::require(wakes || !sleeps, "a wake-up is lost"); }

  bool wakes = false;
  bool sleeps = false;
};

struct closing_reader : ring_ends {
  void run(unsigned thread) override {
    if (thread == 0) {
      write(8);
      resends = writer.take_reader_state() == shm::reader_state::closed && !writer.has_read(1);
    } else if (thread == 1) {
      if (reader.has_frame()) read([&] { was_read = true; });
      has_closed = reader.try_closing();
    }
  }

  void check_end() override {
    model::require(resends == (has_closed && !was_read), "a frame is lost, or comes twice");
  }

  bool resends = false;
  bool was_read = false;
  bool has_closed = false;
};

/// Threads 1 and 2 write, and thread 0 reads.
struct inbox_ends : model::scenario {
  static shm::inbox& cleared_inbox() {
    static shm::inbox memory;
    for (auto& each : memory.writers) each = 0;
    memory.newest = 0;
    memory.sleep = 0;
    return memory;
  }

  void write(unsigned thread) {
    const shm::inbox_writer writer(memory, thread);
    const shm::slot_ref claimed = writer.claim();
    model::note_write(&memory.slots[claimed - 1U].header);
    writer.publish(claimed, thread, {}, {}, 0);
    writer.wake_reader([&] { return has_rung = true; });
  }

  void read() {
    reader.collect([&](std::uint32_t writer) { return &backlogs.at(writer); });
    for (std::uint32_t writer = 0; writer < backlogs.size(); ++writer) {
      for (auto& frames = backlogs[writer]; !frames.empty(); reader.pop(frames), ++frames_read) {
        model::note_read(&reader.front(frames).header);
        model::require(reader.front(frames).number == writer, "a frame has the wrong writer");
      }
    }
  }

  shm::inbox& memory = cleared_inbox();
  shm::inbox_reader reader{memory};
  std::array<shm::inbox_reader::backlog, model::thread_count> backlogs;
  unsigned frames_read = 0;
  bool has_rung = false;
};

struct inbox_delivery : inbox_ends {
  void run(unsigned thread) override {
    if (thread == 0) {
      for (; frames_read < 4; model::yield()) read();
    } else {
      write(thread);
      write(thread);
    }
  }
};

struct sleeping_inbox : inbox_ends {
  void run(unsigned thread) override {
    if (thread != 0) return write(thread);
    reader.sleep(true);
    memory::fence();
    read();
  }

  void check_end() override { model::require(has_rung || frames_read == 2, "a wake-up is lost"); }
};

} // namespace

std::span<const model::claim> claims_about_rings() {
  using enum model::sabotage;
  static const auto claims = std::to_array<model::claim>({
      {"a ring's reader sees all that its writer has put in a frame", make<delivery>,
       relaxed_orders},
      {"a ring's writer takes room again only once the reader is done with it", make<reuse>,
       relaxed_orders},
      {"a ring's reader sleeps only if the writer will wake it", make<sleeping_reader>, no_fences},
      {"a ring's writer sleeps only if the reader will wake it", make<sleeping_writer>, no_fences},
      {"a frame that meets the closing of its ring arrives exactly once", make<closing_reader>,
       no_fences},
      {"an inbox's slots pass whole between two writers and the reader", make<inbox_delivery>,
       relaxed_orders},
      {"an inbox's reader sleeps only if a writer will wake it", make<sleeping_inbox>, no_fences,
       true},
  });
  return claims;
}

} // namespace herald::test
