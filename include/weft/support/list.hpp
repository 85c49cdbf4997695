// A growable array with the interface of std::vector, for weft's own use.
//
// Without optimisation, each std::vector<T> costs a user's file about a hundred functions, and the
// compiler has some seventy element types: together they would be a third of the functions in that file.
#pragma once

#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <new>
#include <stdexcept>
#include <type_traits>

namespace weft::detail {

/// All that a list asks of an iterator. `std::input_iterator` instantiates dozens of traits for each type that it
/// tests.
template <class T>
concept Steppable = requires(T iterator) { *++iterator; };

/// Walks an array from its end.
template <class T> struct Backwards {
  T* after;

  T& operator*() const { return after[-1]; }
  T* operator->() const { return after - 1; }
  Backwards& operator++() {
    --after;
    return *this;
  }
  std::ptrdiff_t operator-(Backwards other) const { return other.after - after; }
  bool operator==(const Backwards&) const = default;
};

/// `T` may be incomplete until a member is used, and moving it must not throw.
template <class T> class List {
public:
  using value_type = T;

  List() = default;
  explicit List(std::size_t count) : List() { resize(count); }
  List(std::size_t count, const T& value) : List() {
    for (reserve(count); size_ < count;) push_back(value);
  }
  template <Steppable Iterator> List(Iterator first, Iterator last) : List() {
    if constexpr (std::is_pointer_v<Iterator>) reserve(static_cast<std::size_t>(last - first));
    for (; first != last; ++first) push_back(static_cast<T>(*first));
  }
  List(std::initializer_list<T> values) : List(values.begin(), values.begin() + values.size()) {}
  List(const List& other) : List(other.begin(), other.end()) {}
  List(List&& other) noexcept : data_(other.data_), size_(other.size_), capacity_(other.capacity_) {
    other.data_ = nullptr;
    other.size_ = other.capacity_ = 0;
  }
  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): it copies first
  List& operator=(const List& other) { return *this = List(other); }
  List& operator=(List&& other) noexcept {
    List taken(static_cast<List&&>(other)); // first, since `other` may live inside an element
    this->~List();
    return *new (this) List(static_cast<List&&>(taken));
  }
  ~List() {
    while (size_ > 0) data_[--size_].~T();
    ::operator delete(static_cast<void*>(data_));
  }

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* data() { return data_; }
  const T* data() const { return data_; }
  T* begin() { return data_; }
  const T* begin() const { return data_; }
  T* end() { return data_ + size_; }
  const T* end() const { return data_ + size_; }
  Backwards<T> rbegin() { return {data_ + size_}; }
  Backwards<const T> rbegin() const { return {data_ + size_}; }
  Backwards<T> rend() { return {data_}; }
  Backwards<const T> rend() const { return {data_}; }
  T& operator[](std::size_t i) { return data_[i]; }
  const T& operator[](std::size_t i) const { return data_[i]; }
  T& front() { return data_[0]; }
  const T& front() const { return data_[0]; }
  T& back() { return data_[size_ - 1]; }
  const T& back() const { return data_[size_ - 1]; }
  const T& at(std::size_t i) const {
    if (i >= size_) throw std::out_of_range("weft: a list has no such element");
    return data_[i];
  }

  void reserve(std::size_t count) {
    if (count <= capacity_) return;
    T* const larger = static_cast<T*>(::operator new(count * sizeof(T))); // NOLINT(bugprone-sizeof-expression)
    for (std::size_t i = 0; i < size_; ++i) {
      new (static_cast<void*>(larger + i)) T(static_cast<T&&>(data_[i]));
      data_[i].~T();
    }
    ::operator delete(static_cast<void*>(data_));
    data_ = larger;
    capacity_ = count;
  }

  /// By value, so that an element of this list may be passed.
  void push_back(T value) {
    if (size_ == capacity_) reserve(size_ < 2 ? size_ + 2 : 2 * size_);
    new (static_cast<void*>(data_ + size_)) T(static_cast<T&&>(value));
    ++size_;
  }
  template <class... Arguments> T& emplace_back(Arguments&&... arguments) {
    push_back(T(static_cast<Arguments&&>(arguments)...));
    return data_[size_ - 1];
  }
  void pop_back() { data_[--size_].~T(); }
  void clear() {
    while (size_ > 0) pop_back();
  }
  void resize(std::size_t count) {
    while (size_ > count) pop_back();
    for (reserve(count); size_ < count;) push_back(T());
  }

  T* insert(const T* place, T value) {
    const auto position = static_cast<std::size_t>(place - data_);
    push_back(static_cast<T&&>(value));
    T moved = static_cast<T&&>(data_[size_ - 1]);
    for (std::size_t i = size_ - 1; i > position; --i) data_[i] = static_cast<T&&>(data_[i - 1]);
    data_[position] = static_cast<T&&>(moved);
    return data_ + position;
  }
  template <Steppable Iterator> void insert(const T* place, Iterator first, Iterator last) {
    for (; first != last; ++first) place = insert(place, *first) + 1;
  }
  void erase(const T* first, const T* last) {
    const auto count = static_cast<std::size_t>(last - first);
    if (count == 0) return;
    for (auto i = static_cast<std::size_t>(last - data_); i < size_; ++i) data_[i - count] = static_cast<T&&>(data_[i]);
    for (std::size_t i = 0; i < count; ++i) pop_back();
  }
  void erase(const T* place) { erase(place, place + 1); }

  bool operator==(const List& other) const {
    bool same = size_ == other.size_;
    for (std::size_t i = 0; same && i < size_; ++i) same = data_[i] == other.data_[i];
    return same;
  }

private:
  T* data_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

template <class T, class Predicate> void erase_if(List<T>& list, const Predicate& is_unwanted) {
  T* kept = list.begin();
  for (T& element : list) {
    if (is_unwanted(element)) continue;
    if (kept != &element) *kept = static_cast<T&&>(element);
    ++kept;
  }
  list.erase(kept, list.end());
}

template <class T> void erase(List<T>& list, const std::type_identity_t<T> unwanted) {
  erase_if(list, [&](const T& element) { return element == unwanted; });
}

template <class T> bool contains(const List<T>& list, const std::type_identity_t<T>& wanted) {
  for (const T& element : list)
    if (element == wanted) return true;
  return false;
}

template <class Iterator, class Predicate> Iterator find_if(Iterator first, Iterator last, const Predicate& test) {
  while (first != last && !test(*first)) ++first;
  return first;
}

template <class Iterator, class T> Iterator find(Iterator first, Iterator last, const T& wanted) {
  while (first != last && !(*first == wanted)) ++first;
  return first;
}

template <class Iterator, class Predicate> bool any_of(Iterator first, Iterator last, const Predicate& test) {
  return detail::find_if(first, last, test) != last;
}

template <class Range, class Predicate> bool any_of(Range&& range, const Predicate& test) {
  for (auto& element : range)
    if (test(element)) return true;
  return false;
}

template <class Range, class Predicate> bool all_of(Range&& range, const Predicate& test) {
  for (auto& element : range)
    if (!test(element)) return false;
  return true;
}

template <class T> void append(List<T>& list, std::type_identity_t<List<T>> more) {
  for (T& element : more) list.push_back(static_cast<T&&>(element));
}

/// A merge sort.
template <class T, class Precedes> void sort_stably(List<T>& list, const Precedes& comes_before) {
  if (list.size() < 2) return;
  List<T> first, second;
  for (T& element : list) (first.size() < list.size() / 2 ? first : second).push_back(static_cast<T&&>(element));
  sort_stably(first, comes_before);
  sort_stably(second, comes_before);
  T* left = first.begin();
  T* right = second.begin();
  for (T& element : list) {
    const bool takes_right = left == first.end() || (right != second.end() && comes_before(*right, *left));
    element = static_cast<T&&>(takes_right ? *right++ : *left++);
  }
}

} // namespace weft::detail
