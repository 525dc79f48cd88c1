RSpec.describe 'Names' do
  shared_examples 'a list' do
    it 'is empty' do
      expect(subject).to be_empty
    end
  end

  subject { [] }

  it_behaves_like 'a list'

  it { is_expected.to eq([]) }

  ['a', %q(a/b [1:2] (.*) "q" $HOME), 'naïve'].each do |name|
    it name do
      expect(name).not_to be_empty
    end
  end
end
