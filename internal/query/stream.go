package query

import "context"

// Context ends when the statement is cancelled or runs out of time. Whoever is
// waiting for a slow client should then close the result, to free its turn.
func (r *Response) Context() context.Context { return r.delivery.ctx }
