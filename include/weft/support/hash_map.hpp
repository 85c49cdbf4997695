// Hash tables with part of the interface of std::unordered_map, for the reason given in list.hpp.
// They cannot be iterated, so nothing that weft emits can depend on the order of addresses.
#pragma once

#include "weft/support/list.hpp"

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace weft::detail {

inline std::size_t hash_of(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer) >> 4; }
inline std::size_t hash_of(const std::string& string) { return std::hash<std::string_view>()(string); }

/// The part that is the same for every key and value: chains of entries, which it does not own.
class HashChains {
protected:
  struct Link {
    Link* next;
    std::size_t hash;
  };

  Link* chain(std::size_t hash) const { return chains_.empty() ? nullptr : chains_[hash & (chains_.size() - 1)]; }

  /// Call it before making an entry: `link` cannot fail.
  void make_room() {
    if (count_ < chains_.size()) return;
    List<Link*> longer(chains_.empty() ? 16 : 4 * chains_.size());
    Link* rest = unlink_all();
    chains_ = static_cast<List<Link*>&&>(longer);
    while (Link* entry = rest) {
      rest = rest->next;
      link(entry);
    }
  }

  void link(Link* entry) {
    Link*& first = chains_[entry->hash & (chains_.size() - 1)];
    entry->next = first;
    first = entry;
    ++count_;
  }

  void unlink(const Link* entry) {
    Link** place = &chains_[entry->hash & (chains_.size() - 1)];
    while (*place != entry) place = &(*place)->next;
    *place = entry->next;
    --count_;
  }

  /// Returns all the entries as one chain.
  Link* unlink_all() {
    Link* all = nullptr;
    for (Link*& first : chains_) {
      while (Link* entry = first) {
        first = entry->next;
        entry->next = all;
        all = entry;
      }
    }
    count_ = 0;
    return all;
  }

  List<Link*> chains_;
  std::size_t count_ = 0;
};

/// Entries never move, so references to them stay valid.
template <class Key, class Mapped> class HashMap : HashChains {
public:
  struct Entry : Link {
    Key first;
    Mapped second;
  };
  struct Inserted {
    Entry* first;
    bool second;
  };

  HashMap() = default;
  HashMap(const HashMap& other) : HashMap() {
    for (Link* first : other.chains_)
      for (auto* entry = static_cast<Entry*>(first); entry; entry = static_cast<Entry*>(entry->next))
        emplace(entry->first, entry->second);
  }
  HashMap(HashMap&& other) noexcept : HashChains(static_cast<HashChains&&>(other)) { other.count_ = 0; }
  HashMap& operator=(HashMap other) noexcept {
    clear();
    HashChains::operator=(static_cast<HashChains&&>(other));
    return *this;
  }
  ~HashMap() { clear(); }

  std::size_t size() const { return count_; }
  bool empty() const { return count_ == 0; }
  bool contains(const Key& key) const { return find(key) != nullptr; }

  /// Null if there is no such entry.
  Entry* find(const Key& key) const {
    const std::size_t hash = hash_of(key);
    for (Link* entry = chain(hash); entry; entry = entry->next)
      if (entry->hash == hash && static_cast<Entry*>(entry)->first == key) return static_cast<Entry*>(entry);
    return nullptr;
  }

  Mapped& at(const Key& key) const {
    Entry* const entry = find(key);
    if (!entry) throw std::out_of_range("weft: a table has no such entry");
    return entry->second;
  }

  /// Leaves an existing entry as it is.
  Inserted emplace(const Key& key, Mapped value = Mapped()) {
    if (Entry* const known = find(key)) return {known, false};
    make_room();
    auto* const entry = new Entry{{nullptr, hash_of(key)}, key, static_cast<Mapped&&>(value)};
    link(entry);
    return {entry, true};
  }

  Mapped& operator[](const Key& key) { return emplace(key).first->second; }

  void erase(const Key& key) {
    Entry* const entry = find(key);
    if (entry) unlink(entry);
    delete entry;
  }

  void clear() {
    for (Link* rest = unlink_all(); rest;) {
      auto* const entry = static_cast<Entry*>(rest);
      rest = rest->next;
      delete entry;
    }
  }
};

template <class Key> class HashSet : public HashMap<Key, bool> {
public:
  /// Whether the key is new.
  bool insert(const Key& key) { return this->emplace(key).second; }
};

} // namespace weft::detail
