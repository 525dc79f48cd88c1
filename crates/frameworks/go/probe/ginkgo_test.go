// An overlay adds this file to a package that runs Ginkgo. It declares no name that could clash with
// the package's own.

package PACKAGE

import (
	verdiktJSON "encoding/json"
	verdiktFlag "flag"
	verdiktOS "os"

	verdiktGinkgo "github.com/onsi/ginkgo/v2"
)

func init() {
	const variable = "VERDIKT_GINKGO"
	// A package may get several copies, one for each file that runs the specs.
	if verdiktFlag.Lookup(variable) != nil {
		return
	}
	verdiktFlag.Bool(variable, false, "set by verdikt's probe")

	// Ginkgo's flags come in a file, as they differ by package, and `go test` gives all the same ones.
	if path := verdiktOS.Getenv(variable); path != "" {
		var flags map[string]map[string]string
		text, err := verdiktOS.ReadFile(path)
		if err == nil {
			err = verdiktJSON.Unmarshal(text, &flags)
		}
		for name, value := range flags["IMPORT_PATH"] {
			if err == nil {
				err = verdiktFlag.Set("ginkgo."+name, value)
			}
		}
		if err != nil {
			panic(err)
		}
	}

	type object = map[string]interface{}
	send := func(kind string, value interface{}) {
		line, _ := verdiktJSON.Marshal(object{kind: value})
		verdiktOS.Stdout.WriteString("\n#verdikt " + string(line) + "\n")
	}
	texts := func(spec verdiktGinkgo.SpecReport) []string {
		return append(append([]string{}, spec.ContainerHierarchyTexts...), spec.LeafNodeText)
	}
	describe := func(spec verdiktGinkgo.SpecReport) object {
		place, failure := spec.LeafNodeLocation, spec.Failure
		described := object{
			"texts": texts(spec), "node": spec.LeafNodeType.String(), "state": spec.State.String(),
			"file": place.FileName, "line": place.LineNumber, "ms": spec.RunTime.Seconds() * 1000,
			"is_retried": spec.NumAttempts > 1 && spec.MaxFlakeAttempts > 0,
			"output":     spec.CapturedGinkgoWriterOutput,
		}
		if !failure.IsZero() {
			described["failure"] = object{
				"message": failure.Message, "panic": failure.ForwardedPanic, "node": failure.FailureNodeType.String(),
				"file": failure.Location.FileName, "line": failure.Location.LineNumber,
				"stack": failure.Location.FullStackTrace,
			}
		}
		return described
	}
	isDryRun := func() bool {
		config, _ := verdiktGinkgo.GinkgoConfiguration()
		return config.DryRun
	}

	verdiktGinkgo.ReportBeforeEach(func(spec verdiktGinkgo.SpecReport) {
		if !isDryRun() {
			send("start", object{"texts": texts(spec), "file": spec.FileName(), "line": spec.LineNumber()})
		}
	})
	verdiktGinkgo.ReportAfterEach(func(spec verdiktGinkgo.SpecReport) {
		if !isDryRun() {
			send("end", describe(spec))
		}
	})
	verdiktGinkgo.ReportAfterSuite("verdikt", func(report verdiktGinkgo.Report) {
		// Go's cache of results notes only the variables that are read during a test.
		verdiktOS.Getenv(variable)
		isCut := report.SuiteConfig.FailFast || len(report.SpecialSuiteFailureReasons) > 0
		for _, spec := range report.SpecReports {
			isSpec := spec.LeafNodeType.String() == "It"
			isCut = isCut || spec.State.String() == "aborted"
			if !isSpec && spec.Failed() {
				send("end", describe(spec))
			} else if isSpec && isDryRun() {
				found, blocks := describe(spec), []int{}
				for _, place := range spec.ContainerHierarchyLocations {
					if place.FileName == spec.FileName() {
						blocks = append(blocks, place.LineNumber)
					}
				}
				found["blocks"], found["is_ordered"] = blocks, spec.IsInOrderedContainer
				found["labels"] = append(append([]string{}, report.SuiteLabels...), spec.Labels()...)
				found["suite"] = report.SuiteDescription
				send("found", found)
			}
		}
		send("done", object{"has_stopped": isCut && !report.SuiteSucceeded})
	})
}
