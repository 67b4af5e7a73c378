package server

import "time"

// SignInLink returns a new link that opens the console as the admin, once. Its
// code is in the fragment, which a browser sends to no server or proxy.
func (s *Server) SignInLink() string {
	return s.URL() + "/#signin=" + s.links.Issue(s.Token(), time.Now())
}
