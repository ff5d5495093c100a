package wire

// Hit is something that a search has found.
type Hit struct {
	Kind   string `json:"kind" enum:"team,node,person,booking"`
	Title  string `json:"title"`
	Detail string `json:"detail"`
	Link   string `json:"link" doc:"A path in the portal."`
}
