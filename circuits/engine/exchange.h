// Copies bytes between a Brian2 binary's arrays and Python; it holds no dynamics.
// binary.py is the other end. Every field in the pipes is a 64-bit length and that many bytes.
#ifndef VISUOMOTOR_EXCHANGE_H
#define VISUOMOTOR_EXCHANGE_H
// Listed here so that they are compiled once, not once a code object.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <functional>
#include <iostream>
#include <map>
#include <numeric>
#include <random>
#include <set>
#include <string>
#include <sys/mman.h>
#include <unistd.h>
#include <vector>

class VisuomotorExchange {
    struct Array {
        size_t item;
        std::function<char*()> data;
        std::function<size_t()> size;
        std::function<void(size_t)> resize;
    };
    struct Tap {
        char* data;
        size_t item, row;
        std::vector<int64_t> steps, cells;
        std::vector<char> values;
    };
    // An array that Python reads and writes during pauses, through a file that both sides map.
    struct Mirror {
        char *own, *shared;
        size_t bytes;
    };
    // Any other command is a number of steps to run.
    enum Command { FINISH = 0, SHARE = -1 };
    std::map<std::string, Array> arrays;
    std::vector<Tap> writes, reads;
    std::vector<Mirror> mirrors;
    std::vector<std::string> wanted;
    Tap until{};
    int64_t done = 0, pause_at = 0;
    const pid_t parent = getppid();

    static void require(bool holds, const char* otherwise) {
        if (!holds) { std::cerr << otherwise << std::endl; _Exit(1); }
    }
    template <class T> static std::vector<T> take() {
        uint64_t bytes;
        require(fread(&bytes, 8, 1, stdin) == 1, "The job ends early.");
        std::vector<T> field(bytes / sizeof(T));
        require(fread(field.data(), 1, bytes, stdin) == bytes, "The job ends early.");
        return field;
    }
    static std::string take_name() { auto name = take<char>(); return std::string(name.begin(), name.end()); }
    static int64_t take_number() { return take<int64_t>().at(0); }
    static void give(const void* data, uint64_t bytes) { fwrite(&bytes, 8, 1, stdout); fwrite(data, 1, bytes, stdout); }
    void give_status(bool over) {
        const int64_t status[] = {done, over};
        give(status, sizeof(status));
        fflush(stdout);
    }

    void take_taps(std::vector<Tap>& taps) {
        for (int64_t left = take_number(); left > 0; left--) {
            const Array& array = arrays.at(take_name());
            taps.push_back(Tap{array.data(), array.item, 0, take<int64_t>(), take<int64_t>(), take<char>()});
        }
    }
    static void copy(char* to, const char* from, size_t item) {
        // Fixed sizes let the compiler inline the copy.
        if (item == 4) memcpy(to, from, 4); else if (item == 8) memcpy(to, from, 8); else memcpy(to, from, item);
    }
    void share() {
        const Array& array = arrays.at(take_name());
        const int64_t file = take_number(), offset = take_number();
        const size_t bytes = array.size() * array.item;
        void* shared = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, offset);
        require(shared != MAP_FAILED, "An array could not be shared with Python.");
        mirrors.push_back(Mirror{array.data(), (char*)memcpy(shared, array.data(), bytes), bytes});
    }
    void pause(bool over) {
        for (const Mirror& mirror : mirrors) memcpy(mirror.shared, mirror.own, mirror.bytes);
        int64_t command;
        for (give_status(over); (command = take_number()) == SHARE; give_status(over)) share();
        for (const Mirror& mirror : mirrors) memcpy(mirror.own, mirror.shared, mirror.bytes);
        if (command == FINISH) send_and_exit();
        pause_at = done + command;
    }
    bool until_holds() const {
        for (int64_t cell : until.cells) {
            const char* flag = until.data + cell * until.item;
            if (std::all_of(flag, flag + until.item, [](char byte) { return byte == 0; })) return false;
        }
        return !until.cells.empty();
    }
    void send_and_exit() {
        for (const Tap& tap : reads) give(tap.values.data(), tap.values.size());
        for (const std::string& name : wanted) {
            const Array& array = arrays.at(name);
            give(array.data(), array.size() * array.item);
        }
        // Leaving here keeps Brian2 from writing result files into the shared cache.
        _Exit(fflush(stdout) == 0 && !ferror(stdout) ? 0 : 1);
    }

public:
    int64_t steps, seed;

    template <class T> void bind(const char* name, T* data, size_t size) {
        arrays[name] = Array{sizeof(T), [=] { return (char*)data; }, [=] { return size; }, [](size_t) {}};
    }
    template <class T> void bind(const char* name, std::vector<T>& vector) {
        std::vector<T>* v = &vector;
        arrays[name] = Array{sizeof(T), [=] { return (char*)v->data(); }, [=] { return v->size(); },
                             [=](size_t size) { v->resize(size); }};
    }
    void receive() {
        steps = take_number();
        seed = take_number();
        for (int64_t left = take_number(); left > 0; left--) {
            const std::string name = take_name();
            const Array& array = arrays.at(name);
            const auto values = take<char>();
            array.resize(values.size() / array.item);
            require(array.size() * array.item == values.size(), ("Wrong size for " + name + ".").c_str());
            std::copy(values.begin(), values.end(), array.data());
        }
        take_taps(writes);
        take_taps(reads);
        std::vector<Tap> flags;
        take_taps(flags);
        if (!flags.empty()) until = flags[0];
        for (int64_t left = take_number(); left > 0; left--) wanted.push_back(take_name());
    }
    void before_step() {
        for (Tap& tap : writes)
            for (; tap.row < tap.steps.size() && tap.steps[tap.row] <= done; tap.row++) {
                const char* from = tap.values.data() + tap.row * tap.cells.size() * tap.item;
                for (int64_t cell : tap.cells) { copy(tap.data + cell * tap.item, from, tap.item); from += tap.item; }
            }
        if (done == pause_at) pause(false);
    }
    void after_step() {
        for (Tap& tap : reads)
            for (; tap.row < tap.steps.size() && tap.steps[tap.row] <= done; tap.row++) {
                const size_t filled = tap.values.size();
                tap.values.resize(filled + tap.cells.size() * tap.item);
                char* to = tap.values.data() + filled;
                for (int64_t cell : tap.cells) { copy(to, tap.data + cell * tap.item, tap.item); to += tap.item; }
            }
        if (++done % 4096 == 0) require(getppid() == parent, "Nobody waits for this run any more.");
        if (done == steps || until_holds()) while (true) pause(true);
    }
};
#endif
