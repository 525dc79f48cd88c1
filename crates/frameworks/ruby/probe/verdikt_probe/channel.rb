# frozen_string_literal: true

module VerdiktProbe
  # The two pipes to the runner.
  class Channel
    ESCAPES = [*0..31, 34, 92].to_h { |code| [code.chr, format('\u%04x', code)] }.freeze

    # Only one process gets the channel: `Bundler.with_original_env` gives its address to a test's children.
    def self.claim
      events, replies = %w[VERDIKT_EVENTS VERDIKT_REPLIES].map { |name| ENV.delete(name) }
      return unless events && replies

      hide('RUBYOPT', '-rverdikt_probe', ' ')
      hide('RUBYLIB', $LOAD_PATH.find { |folder| File.identical?(folder, File.dirname(__dir__)) }, ':')
      Dir.mkdir("#{events}.claimed")
      new(events, replies)
    rescue Errno::EEXIST
      nil
    end

    def self.hide(variable, part, separator)
      rest = ENV.fetch(variable, '').split(separator) - [part]
      ENV[variable] = rest.empty? ? nil : rest.join(separator)
    end

    # Any string as valid UTF-8.
    def self.text(string)
      is_raw = [Encoding::BINARY, Encoding::US_ASCII, Encoding::UTF_8].include?(string.encoding)
      return string.dup.force_encoding(Encoding::UTF_8).scrub if is_raw

      string.encode(Encoding::UTF_8, invalid: :replace, undef: :replace)
    end

    def initialize(events, replies)
      @events = File.open(events, 'ab')
      @events.sync = true
      @replies = File.open(replies, 'rb')
      @settings = Channel.text(@replies.gets.chomp).split("\0").map { |word| word.split('=', 2) }
      @pid = Process.pid
      @unsent = +''
    end

    def setting(key)
      @settings.assoc(key)&.last
    end

    def settings(key)
      @settings.filter_map { |own, value| value if own == key }
    end

    def tell(event)
      write("#{json(event)}\n")
    end

    # Keeps the line for the next write.
    def queue(line)
      @unsent << line
    end

    # A process that a test has forked stays silent.
    def write(line = '')
      @events.write(@unsent << line) if Process.pid == @pid
      @unsent.clear
    end

    # The members of a JSON object, each after a comma.
    def members(hash)
      hash.filter_map { |key, item| ",\"#{key}\":#{json(item)}" unless item.nil? }.join
    end

    # Those of the items that the runner picks in reply to the line.
    def pick(items, line)
      write("#{line}\n")
      return items if setting('picks-all')

      reply = @replies.gets.chars
      items.select.with_index { |_, at| reply[at] == '1' }
    end

    def json(value)
      case value
      when String then quoted(value)
      when Hash then "{#{members(value)[1..]}}"
      when Array then "[#{value.map { |item| json(item) }.join(',')}]"
      else value.to_s
      end
    end

    def quoted(string)
      return "\"#{string}\"" if string.ascii_only? && !string.match?(/["\\\x00-\x1f]/)

      "\"#{Channel.text(string).gsub(/["\\\x00-\x1f]/, ESCAPES)}\""
    end
  end
end
