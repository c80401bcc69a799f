// Package lines serves the oracles' protocol: one JSON request on each line of stdin, and its answer on stdout.
package lines

import (
	"encoding/json"
	"io"
	"log"
	"os"
)

// Serve answers each request with {"value": …}, or with {"error": "…"} if the library under test refuses it.
// A request that cannot be read ends the program, so that a mistake in a test never passes for a refusal.
func Serve[Request any](answer func(Request) (any, error)) {
	in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	in.DisallowUnknownFields()
	for {
		var request Request
		if err := in.Decode(&request); err == io.EOF {
			return
		} else if err != nil {
			log.Fatal(err)
		}
		value, err := answer(request)
		reply := map[string]any{"value": value}
		if err != nil {
			reply = map[string]any{"error": err.Error()}
		}
		if err := out.Encode(reply); err != nil {
			log.Fatal(err)
		}
	}
}
