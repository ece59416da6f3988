// The shop under today's SDK.
package main

import (
	"log"
	"os"

	"github.com/grafana/pyroscope-go"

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
