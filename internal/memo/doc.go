// Package memo is otter's bounded cache, instantiated once. Go compiles a
// generic type again in every package that can see it through a struct's field,
// and otter's costs each of them seconds.
package memo
