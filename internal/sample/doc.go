// Package sample generates data sets, with their reflections and workloads, on a
// server. It uses only the public API, so what it does a user can do.
package sample
