# frozen_string_literal: true

module VerdiktProbe
  # Follows RSpec's reporter, and sends each example's result.
  class Results
    # Copies what is written to a stream while an example runs.
    module Tee
      def write(*texts)
        VerdiktProbe.session.results.printed(texts)
        super
      end
    end

    # A listener would cost more, as the reporter makes a notification for each call. It need not where nobody listens.
    module Reporter
      attr_writer :verdikt_results

      def start(*)
        super
        listeners = @listeners[:example_passed]
        listeners.to_a.each { |one| listeners.delete(one) if @verdikt_results.unseen_dots?(one) }
      end

      def example_started(example)
        super
        @verdikt_results.start(example)
      end

      def example_finished(example)
        @verdikt_results.finish(example)
        super unless @listeners[:example_finished].empty?
      end

      def example_passed(example)
        super unless @listeners[:example_passed].empty?
      end

      def example_group_finished(group)
        super
        @verdikt_results.namespace = nil if group.top_level?
      end
    end

    # Within a group, a result goes with the next example's start. The last must be out before any hook can hang.
    module Group
      def run_examples(*)
        super
      ensure
        VerdiktProbe.session.results.send_last
      end
    end

    # That of the outermost group that is running.
    attr_accessor :namespace

    def initialize(channel, configuration, explain)
      @channel = channel
      @configuration = configuration
      @explain = explain
      @longest_output = channel.setting('longest-text').to_i
      @example = @test = @output = @namespace = nil
    end

    def listen(tests)
      @tests = tests
      @is_dry_run = @configuration.dry_run?
      @explain.watch_comparisons
      @configuration.reporter.extend(Reporter).verdikt_results = self
      RSpec::Core::ExampleGroup.singleton_class.prepend(Group)
    end

    # A dot costs as much as our own write, and only under `-s` does anybody see it come.
    def unseen_dots?(listener)
      listener.instance_of?(RSpec::Core::Formatters::ProgressFormatter) && !@channel.setting('no-capture') &&
        listener.output.respond_to?(:fileno) && listener.output.fileno == 1
    end

    def send_last
      @channel.write
    end

    def running?
      !@example.nil?
    end

    def printed(texts)
      output = @output
      texts.each { |text| output << text.to_s.b if output.size < @longest_output } if output
    end

    def start(example)
      return if @example

      @example = example
      @test = @tests[example] || added_test(example)
      @namespace = @test.ns
      @channel.write(%({"event":"test-start",#{@test.name}}\n))
      tee($stdout)
      tee($stderr)
      @output = String.new
    end

    def finish(example)
      return unless example.equal?(@example)

      result = example.execution_result
      micros = (result.run_time * 1e6).to_i
      output = @channel.members(output: @output) unless @output.empty?
      @channel.queue(%({"event":"test-end",#{@test.entry},"ms":#{micros}e-3#{outcome(result)}#{output}}\n))
      @explain.forget_comparisons
      @example = @output = nil
    end

    private

    # `IO#reopen` takes the module away again.
    def tee(stream)
      stream.extend(Tee) if stream.is_a?(IO) && !stream.is_a?(Tee)
    end

    # A hook may add examples as the run goes on.
    def added_test(example)
      ns = example.metadata[:rerun_file_path]
      name = @channel.members(ns: ns, var: example.full_description)[1..]
      Test.new(ns, name, name)
    end

    def outcome(result)
      return skipped('RSpec was given --dry-run') if @is_dry_run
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
