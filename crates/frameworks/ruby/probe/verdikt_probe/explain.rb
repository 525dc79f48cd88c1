# frozen_string_literal: true

module VerdiktProbe
  # From an exception to the failed assertions of the protocol.
  class Explain
    FAILURES = %w[
      RSpec::Expectations::ExpectationNotMetError RSpec::Mocks::MockExpectationError
      RSpec::Core::Pending::PendingExampleFixedError Minitest::Assertion
    ].freeze
    EQUALITIES = %w[Eq Eql Equal].map { |name| "RSpec::Matchers::BuiltIn::#{name}" }.freeze

    # The exception of a failed expectation has its values only as shortened text.
    module Comparisons
      def handle_failure(matcher, message, wording)
        return super unless wording == :failure_message && EQUALITIES.include?(matcher.class.name)

        message = (message.respond_to?(:call) ? message.call : message) || matcher.failure_message
        VerdiktProbe.session.explain.note_comparison(matcher, message.to_s)
        super(matcher, message, wording)
      end
    end

    def self.frame(text)
      file, line, name = Channel.text(text).match(/\A(.+?):(\d+)(?::in [`'](.*)')?/)&.captures
      { name: name || '', file: file&.start_with?('./') ? File.expand_path(file) : file, line: line&.to_i }
    end

    def initialize(channel)
      @most_causes = channel.setting('most-causes').to_i
      @longest_text = channel.setting('longest-text').to_i
      @comparisons = []
    end

    def watch_comparisons
      RSpec::Expectations::ExpectationHelper.singleton_class.prepend(Comparisons) if defined?(RSpec::Expectations)
    end

    def note_comparison(matcher, message)
      @comparisons << [Channel.text(message), { expected: shown(matcher.expected), actual: shown(matcher.actual) }]
    end

    def forget_comparisons
      @comparisons.clear
    end

    def failures(error)
      return error.all_exceptions.flat_map { |one| failures(one) } if error.respond_to?(:all_exceptions)
      return [failure(error)] if error.class.ancestors.any? { |kind| FAILURES.include?(kind.name) }

      [{ type: 'error', fault: true, error: "#{error.class}: #{message(error).lines.first&.chomp}",
         causes: causes(error) }]
    end

    # A syntax error has its place in its message.
    def suite_error(error, context)
      place = error.is_a?(SyntaxError) ? Explain.frame(message(error)).slice(:file, :line) : {}
      { message: "#{Channel.text(context)} #{error.class}: #{message(error)}", causes: causes(error), **place }
    end

    private

    # A cause without a class only gives the place.
    def failure(error)
      text = message(error)
      at = @comparisons.index { |start, _| text.start_with?(start) }
      values = at ? @comparisons.delete_at(at).last : {}
      only_repeats_values = at && text.start_with?("\nexpected: ")
      { type: 'fail', message: (text.strip unless only_repeats_values), **values,
        causes: [{ stacktrace: frames(error) }] }
    end

    def causes(error)
      chain = [error]
      chain << chain.last.cause while chain.last.cause && chain.size < @most_causes
      chain.map { |one| { class: one.class.to_s, message: message(one), stacktrace: frames(one) } }
    end

    def frames(error)
      Array(error.backtrace).map { |text| Explain.frame(text.to_s) }
    end

    def message(error)
      Channel.text(error.message.to_s)
    rescue StandardError => e
      "(its message raised #{e.class})"
    end

    def shown(value)
      RSpec::Support::ObjectFormatter.new(@longest_text).format(value)
    end
  end
end
