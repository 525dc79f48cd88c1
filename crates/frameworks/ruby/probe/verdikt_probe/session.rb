# frozen_string_literal: true

require_relative 'channel'
require_relative 'explain'
require_relative 'plan'
require_relative 'results'

module VerdiktProbe
  # One run of RSpec, from the loading of its files to the end of its process.
  class Session
    WHOLE_SUITE = '(suite)'

    # Loads only the files that the runner wants.
    module Loading
      def load_spec_files
        self.files_to_run = VerdiktProbe.session.wanted_files(files_to_run)
        super
      end

      private

      def load(file, *)
        VerdiktProbe.session.loading(file) { super }
      end
    end

    # RSpec tells its listeners of an error outside the examples only as text.
    module Errors
      def notify_non_example_exception(error, context)
        VerdiktProbe.session.outside_examples(error, context)
        super
      end
    end

    attr_reader :results, :explain

    def initialize(channel, configuration, world)
      @channel = channel
      @configuration = configuration
      @world = world
      @plan = Plan.new(channel, world)
      @explain = Explain.new(channel)
      @results = Results.new(channel, configuration, @explain)
      @is_planned = false
      @loading = @status = nil
    end

    def follow
      @configuration.singleton_class.prepend(Loading)
      RSpec::Core::Reporter.prepend(Errors)
      @configuration.force(fail_fast: true) if @channel.setting('fail-fast')
      @configuration.force(order: "rand:#{@channel.setting('seed')}") if @channel.setting('seed')
      @status = yield
      lift_coverage_thresholds if defined?(::SimpleCov) && !@channel.setting('whole')
      @channel.tell(event: 'done', stopped: @configuration.reporter.fail_fast_limit_met?)
      @status
    end

    def wanted_files(found)
      files = (found + @channel.settings('named').flat_map { |path| files_beyond(found, path) }).uniq
      @channel.pick(files, @channel.json(event: 'namespaces', names: files))
    end

    def loading(file)
      @loading = file
      @channel.tell(event: 'loading', ns: file)
      known = @world.example_groups.size
      yield
      @plan.add(file, @world.example_groups.drop(known))
    end

    def plan(world)
      return if !world.equal?(@world) || @is_planned || world.wants_to_quit

      @is_planned = true
      @results.listen(@plan.choose)
      @channel.tell(event: 'seed', seed: @configuration.seed) if random_order?
      return if @channel.setting('whole') || world.example_count.positive?

      # Nothing is selected here, which is no failure and worth no `before(:suite)` hook.
      @configuration.force(dry_run: true)
      @configuration.fail_if_no_examples = false
    end

    # An example may run examples of its own, whose errors are its own affair.
    def outside_examples(error, context)
      return if @results.running?

      hook = context[/`(after\(:\w+\))` hook/, 1]
      return fail_check(@results.namespace || WHOLE_SUITE, hook, @explain.failures(error)) if hook

      place = @is_planned ? {} : { problem: 'load', ns: @loading }
      @channel.tell(event: 'suite-error', **place, **@explain.suite_error(error, context))
    end

    # An `at_exit` hook, such as SimpleCov's, may fail a run whose examples have passed.
    def exiting(error)
      return unless @status&.zero? && error && @channel.setting('whole')
      return fail_check(WHOLE_SUITE, 'at_exit', @explain.failures(error)) unless error.is_a?(SystemExit)
      return if error.success?

      message = "an at_exit hook, such as a check of coverage, exited with #{error.status}"
      fail_check(WHOLE_SUITE, 'at_exit', [{ type: 'fail', message: message }])
    end

    private

    def random_order?
      @configuration.ordering_registry.fetch(:global).is_a?(RSpec::Core::Ordering::Random) && @configuration.seed >= 0
    end

    # A file or folder that the user names runs even if the project's pattern or path leaves it out.
    def files_beyond(found, path)
      return [path] if File.file?(path)
      return [] if found.any? { |file| file.start_with?("#{path}/") }

      Dir.glob('**/*_spec.rb', base: path).sort.map { |file| File.join(path, file) }
    end

    def fail_check(namespace, name, failures)
      @channel.tell(event: 'test-end', ns: namespace, var: "(#{name})", outcome: 'failed', assertions: failures)
    end

    def lift_coverage_thresholds
      return unless ::SimpleCov.respond_to?(:minimum_coverage)

      ::SimpleCov.minimum_coverage(0)
      ::SimpleCov.minimum_coverage_by_file(0)
      ::SimpleCov.maximum_coverage_drop(100)
    end
  end
end
