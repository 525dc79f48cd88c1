# frozen_string_literal: true

module VerdiktProbe
  # An example's namespace, and as members of a JSON object its `ns` and `var`, and all that is known of it.
  Test = Struct.new(:ns, :name, :entry)

  # Offers the examples to the runner, and leaves RSpec those that it picks.
  class Plan
    def initialize(channel, world)
      @channel = channel
      @world = world
      # The spec file that made each outermost group. A group's own file may be a helper's.
      @files = {}
      @by_test, @by_line, is_list = %w[by-test by-line list].map { |key| channel.setting(key) }
      @has_details = @by_test || @by_line || is_list
    end

    def add(file, groups)
      groups.each { |group| @files[group] = file }
    end

    # Returns the test of each example.
    def choose
      # RSpec forgets the groups if its filters leave no example.
      @world.example_groups.replace(@files.keys) if @world.example_groups.empty?
      groups = @world.all_example_groups
      tests = describe_all
      usual = groups.flat_map(&:filtered_examples)
      picked = pick(tests, usual)
      keep_only(picked, groups) unless picked == usual
      tests
    end

    private

    def pick(tests, usual)
      offered = usual + (@by_test ? (tests.keys - usual).select { |one| enabled?(one) } : [])
      offers = offered.map { |one| "{#{tests[one].entry}}" }.join(',')
      @channel.pick(offered, %({"event":"offer","tests":[#{offers}],"optional":#{[*usual.size...offered.size]}}))
    end

    def keep_only(examples, groups)
      picked = examples.group_by(&:example_group)
      groups.each { |group| @world.filtered_examples[group] = group.examples & picked.fetch(group, []) }
    end

    def enabled?(example)
      example.metadata.fetch(:if, true) && !example.metadata[:unless]
    end

    def describe_all
      taken = Hash.new { |all, file| all[file] = {} }
      @world.example_groups.each_with_object({}.compare_by_identity) do |top, tests|
        file = @files[top] || top.metadata[:absolute_file_path]
        quoted_file = @channel.json(file)
        names = taken[file]
        top.descendants.flat_map(&:examples).each do |example|
          tests[example] = describe(example, file, quoted_file, distinct_name(example.metadata, names))
        end
      end
    end

    # An example whose name is missing or taken gets RSpec's own id, such as `[1:2]`.
    def distinct_name(metadata, taken)
      name = name_of(metadata).freeze
      is_distinct = !metadata[:description].empty? && !taken.key?(name)
      taken[name] = true
      is_distinct ? name : "#{name} [#{metadata[:scoped_id]}]".lstrip
    end

    # An object's address differs from run to run.
    def name_of(metadata)
      name = metadata[:full_description]
      name = (name.ascii_only? ? name : Channel.text(name)).strip
      name.include?(':0x') || name.include?("\n") ? name.gsub(/:0x\h{8,}/, '').tr("\n", ' ') : name
    end

    def describe(example, file, quoted_file, var)
      metadata = example.metadata
      is_here = metadata[:absolute_file_path] == file
      line = is_here ? metadata[:line_number] : blocks(example, file).max
      details = details(example, file, (last_line(metadata[:block]) if is_here && @by_line) || line) if @has_details
      name = %("ns":#{quoted_file},"var":#{@channel.quoted(var)})
      Test.new(file, name, %(#{name},"file":#{quoted_file},"line":#{line || 'null'}#{details}))
    end

    def details(example, file, end_line)
      lines = @by_line ? { blocks: blocks(example, file), 'end-line': end_line } : {}
      @channel.members(tags: tags(example.metadata), **lines)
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
