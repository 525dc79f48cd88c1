# frozen_string_literal: true

module VerdiktProbe
  # A listener of RSpec's reporter, which sends each example's result.
  class Results
    # Copies what is written to a stream while an example runs.
    module Tee
      def write(*texts)
        VerdiktProbe.session.results.printed(texts)
        super
      end
    end

    # That of the outermost group that is running.
    attr_reader :namespace

    def initialize(channel, configuration, explain)
      @channel = channel
      @configuration = configuration
      @explain = explain
      @longest_output = channel.setting('longest-text').to_i
      @example = @test = @output = @namespace = nil
    end

    def listen(tests)
      @tests = tests
      @explain.watch_comparisons
      events = %i[example_started example_finished example_group_finished]
      @configuration.reporter.register_listener(self, *events)
    end

    def running?
      !@example.nil?
    end

    def printed(texts)
      output = @output
      texts.each { |text| output << text.to_s.b if output.size < @longest_output } if output
    end

    def example_started(notification)
      return if running?

      @example = notification.example
      @test = @tests[@example] || added_test(@example)
      @namespace = @test.ns
      @channel.write(%({"event":"test-start",#{@test.name}}\n))
      # `IO#reopen` takes the module away again.
      [$stdout, $stderr].each { |stream| stream.extend(Tee) if stream.is_a?(IO) && !stream.is_a?(Tee) }
      @output = ''.b
    end

    def example_finished(notification)
      return unless notification.example.equal?(@example)

      result = @example.execution_result
      ms = "#{(result.run_time * 1e6).round}e-3"
      output = @channel.members(output: @output) unless @output.empty?
      @channel.write(%({"event":"test-end",#{@test.name}#{@test.place},"ms":#{ms}#{outcome(result)}#{output}}\n))
      @explain.forget_comparisons
      @example = @output = nil
    end

    def example_group_finished(notification)
      @namespace = nil if notification.group.top_level?
    end

    private

    # A hook may add examples as the run goes on.
    def added_test(example)
      ns = example.metadata[:rerun_file_path]
      Test.new(ns, @channel.members(ns: ns, var: example.full_description)[1..])
    end

    def outcome(result)
      return skipped('RSpec was given --dry-run') if @configuration.dry_run?
      return ',"outcome":"passed"' if result.status == :passed
      return skipped(result.pending_message) if result.status == :pending

      failures = @explain.failures(result.exception)
      outcome = failures.all? { |one| one[:type] == 'fail' } ? 'failed' : 'errored'
      @channel.members(outcome: outcome, assertions: failures)
    end

    def skipped(reason)
      @channel.members(outcome: 'skipped', reason: reason.to_s)
    end
  end
end
