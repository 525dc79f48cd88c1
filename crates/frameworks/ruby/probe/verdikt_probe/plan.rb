# frozen_string_literal: true

module VerdiktProbe
  # An example's namespace, and what its events say of it as JSON, which is encoded once for all three.
  Test = Struct.new(:ns, :name, :place, :details)

  # Offers the examples to the runner, and leaves RSpec those that it picks.
  class Plan
    def initialize(channel, world)
      @channel = channel
      @world = world
      # The spec file that made each outermost group. A group's own file may be a helper's.
      @files = {}
      @by_test, @by_line, @is_list = %w[by-test by-line list].map { |key| channel.setting(key) }
    end

    def add(file, groups)
      groups.each { |group| @files[group] = file }
    end

    # Returns the picked examples, each with its test.
    def choose
      # RSpec forgets the groups if its filters leave no example.
      @world.example_groups.replace(@files.keys) if @world.example_groups.empty?
      groups = @world.all_example_groups
      picked = pick(describe_all, groups.flat_map(&:filtered_examples))
      groups.each { |group| @world.filtered_examples[group] = group.examples.select { |one| picked.key?(one) } }
      picked
    end

    private

    def pick(tests, usual)
      offered = usual + (@by_test ? (tests.keys - usual).select { |one| enabled?(one) } : [])
      offers = offered.map { |one| tests[one] }.map { |test| "{#{test.name}#{test.place}#{test.details}}" }
      offer = %({"event":"offer","tests":[#{offers.join(',')}],"optional":#{[*usual.size...offered.size]}})
      @channel.pick(offered, offer).each_with_object({}.compare_by_identity) { |one, picked| picked[one] = tests[one] }
    end

    def enabled?(example)
      example.metadata.fetch(:if, true) && !example.metadata[:unless]
    end

    # An example whose name is missing or taken gets RSpec's own id, such as `[1:2]`.
    def describe_all
      taken = Hash.new { |all, file| all[file] = {} }
      @world.example_groups.each_with_object({}.compare_by_identity) do |top, tests|
        file = @files[top] || top.metadata[:absolute_file_path]
        quoted_file = @channel.json(file)
        top.descendants.flat_map(&:examples).each do |example|
          name = name_of(example.metadata)
          is_distinct = !example.metadata[:description].empty? && !taken[file].key?(name)
          taken[file][name] = true
          name = "#{name} [#{example.metadata[:scoped_id]}]".lstrip unless is_distinct
          tests[example] = describe(example, file, quoted_file, name)
        end
      end
    end

    # An object's address differs from run to run.
    def name_of(metadata)
      name = metadata[:full_description]
      name = (name.ascii_only? ? name : Channel.text(name)).strip
      name.match?(/:0x|\n/) ? name.gsub(/:0x\h{8,}/, '').tr("\n", ' ') : name
    end

    def describe(example, file, quoted_file, name)
      metadata = example.metadata
      is_here = metadata[:absolute_file_path] == file
      blocks = blocks(example, file) if !is_here || @by_line
      line = is_here ? metadata[:line_number] : blocks.max
      test = Test.new(file, %("ns":#{quoted_file},"var":#{@channel.json(name)}),
                      %(,"file":#{quoted_file},"line":#{line || 'null'}))
      return test unless @by_test || @is_list || @by_line

      lines = @by_line ? { blocks: blocks, 'end-line': (last_line(metadata[:block]) if is_here) || line } : {}
      test.tap { test.details = @channel.members(tags: tags(metadata), **lines) }
    end

    # The lines of the file that open the example's groups, or include it as a shared example.
    def blocks(example, file)
      groups = example.example_group.parent_groups.map(&:metadata)
      inclusions = example.metadata[:shared_group_inclusion_backtrace].map do |frame|
        place = Explain.frame(frame.inclusion_location.to_s)
        place[:line] if place[:file] == Channel.text(file)
      end
      groups.filter_map { |group| group[:line_number] if group[:absolute_file_path] == file } + inclusions.compact
    end

    def last_line(block)
      code = RubyVM::InstructionSequence.of(block) if block && defined?(RubyVM::InstructionSequence)
      code&.to_a&.dig(4, :code_location, 2)
    end

    # As `rspec --tag` spells them: `slow`, `type` and `type:model`.
    def tags(metadata)
      (metadata.keys - RSpec::Core::Metadata::RESERVED_KEYS).select { |key| metadata[key] }.flat_map do |key|
        values = [metadata[key]].flatten.select { |value| [String, Symbol, Integer].include?(value.class) }
        [key.to_s, *values.map { |value| "#{key}:#{value}" }]
      end
    end
  end
end
