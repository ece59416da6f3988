// The shop under the last SDK that left it to the server to subtract one profile from the next.
package main

import (
	"log"
	"os"

	"github.com/pyroscope-io/client/pyroscope"

	"shop/work"
)

func main() {
	profiler, err := pyroscope.Start(pyroscope.Config{
		ApplicationName: "shop",
		ServerAddress:   os.Args[1],
		Tags:            map[string]string{"region": "eu-west"},
		Logger:          pyroscope.StandardLogger,
		ProfileTypes: append(pyroscope.DefaultProfileTypes, pyroscope.ProfileGoroutines,
			pyroscope.ProfileMutexCount, pyroscope.ProfileMutexDuration,
			pyroscope.ProfileBlockCount, pyroscope.ProfileBlockDuration),
	})
	if err != nil {
		log.Fatal(err)
	}
	work.Serve(pyroscope.TagWrapper, profiler.Flush)
	if err := profiler.Stop(); err != nil {
		log.Fatal(err)
	}
}
