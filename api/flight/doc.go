// Package flight serves Arrow Flight SQL, and plain Flight with SQL text as the
// command, over a query.Service.
//
// A statement runs once. GetFlightInfo starts it and shelves it under a ticket;
// it reads a little ahead and then waits. DoGet takes it off the shelf and
// relays its frames as fast as the client reads them. Tickets and prepared
// statements are the only state here: a session's options travel with each call.
package flight
