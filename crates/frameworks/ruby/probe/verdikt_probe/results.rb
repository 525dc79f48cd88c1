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
      @example = @names = @output = @namespace = nil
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
      texts.each { |text| @output << text.to_s.b if @output && @output.size < @longest_output }
    end

    def example_started(notification)
      return if running?

      @example = notification.example
      test = test_of(@example)
      @namespace = test[:ns]
      # Encoded once for both events, which matters in a suite of many quick examples.
      @names = @channel.members(ns: test[:ns], var: test[:var])
      @channel.write(%({"event":"test-start",#{@names}}\n))
      # `IO#reopen` takes the module away again.
      [$stdout, $stderr].each { |stream| stream.extend(Tee) if stream.is_a?(IO) && !stream.is_a?(Tee) }
      @output = ''.b
    end

    def example_finished(notification)
      return unless notification.example.equal?(@example)

      result = @example.execution_result
      details = outcome(result).merge!(test_of(@example).slice(:file, :line))
      details[:output] = @output unless @output.empty?
      ms = (result.run_time * 1000).round(3)
      @channel.write(%({"event":"test-end",#{@names},"ms":#{ms},#{@channel.members(details)}}\n))
      @explain.forget_comparisons
      @example = @output = nil
    end

    def example_group_finished(notification)
      @namespace = nil if notification.group.top_level?
    end

    private

    # A hook may add examples as the run goes on.
    def test_of(example)
      @tests[example] ||= { ns: example.metadata[:rerun_file_path], var: example.full_description }
    end

    def outcome(result)
      return { outcome: 'skipped', reason: 'RSpec was given --dry-run' } if @configuration.dry_run?
      return { outcome: 'passed' } if result.status == :passed
      return { outcome: 'skipped', reason: result.pending_message.to_s } if result.status == :pending

      failures = @explain.failures(result.exception)
      { outcome: failures.all? { |one| one[:type] == 'fail' } ? 'failed' : 'errored', assertions: failures }
    end
  end
end
