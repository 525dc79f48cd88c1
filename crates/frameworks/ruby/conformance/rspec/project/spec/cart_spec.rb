RSpec.describe 'Cart' do
  it 'adds', :slow do
    expect(1 + 1).to eq(2)
  end

  it 'refunds' do
    puts 'some output'
    expect(2 + 2).to eq(5)
  end

  it 'pays' do
    raise IOError, 'no network'
  rescue IOError
    raise 'card declined'
  end

  xit 'ships later' do
    raise 'not yet'
  end
end
