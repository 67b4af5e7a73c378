// On Linux, DuckDB brings jemalloc but uses it only for buffers. With the system's
// allocator, its many small objects take a seventh of a small query's time, and
// fragment the heap for as long as the server runs.

#include <cstddef>
#include <new>

extern "C" void *duckdb_je_malloc(std::size_t);
extern "C" void duckdb_je_free(void *);

// The array, sized and nothrow forms call these.
void *operator new(std::size_t size) {
	if (void *memory = duckdb_je_malloc(size)) {
		return memory;
	}
	throw std::bad_alloc();
}

void operator delete(void *memory) noexcept { duckdb_je_free(memory); }

void operator delete(void *memory, std::size_t) noexcept { duckdb_je_free(memory); }
